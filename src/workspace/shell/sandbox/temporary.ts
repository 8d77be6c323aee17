/** A session's temporary folder. Making one also removes those of killed processes. */
import { mkdtemp, readdir, readlink, realpath, symlink } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { statsOf } from "../../files/entries.ts";
import { removeFolder } from "../remove.ts";

const PREFIX = "covey-";
/** A symlink whose target names the owning process, because a symlink is written atomically. */
const OWNER = "owner";

export async function makeTemporary(parent: string): Promise<{ path: string } & AsyncDisposable> {
  // A process id means nothing on another machine, or in a container or sandbox that shares the folder.
  const place = `${hostname()} ${await readlink("/proc/self/ns/pid").catch(() => "")} `;
  const path = await realpath(await mkdtemp(join(parent, PREFIX)));
  // Some file systems have no links. The folder then outlasts a kill.
  await symlink(place + process.pid, join(path, OWNER)).catch(() => {});
  const swept = sweep(parent, place).catch(() => {});
  return { path, [Symbol.asyncDispose]: async () => void (await Promise.all([removeFolder(path), swept])) };
}

async function sweep(parent: string, place: string): Promise<void> {
  for (const name of await readdir(parent)) {
    const folder = join(parent, name);
    const stats = name.startsWith(PREFIX) ? statsOf(folder) : undefined;
    if (!stats?.isDirectory() || stats.uid !== process.geteuid?.()) continue;
    const owner = await readlink(join(folder, OWNER)).catch(() => "");
    if (!owner.startsWith(place) || !hasEnded(Number(owner.slice(place.length)))) continue;
    // The link goes last, in case this process is killed too.
    const names = await readdir(folder).catch(() => []);
    for (const inner of names) if (inner !== OWNER) await removeFolder(join(folder, inner));
    await removeFolder(folder);
  }
}

function hasEnded(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}
