import { chmod, readdir, rm } from "node:fs/promises";

/** Also removes folders that their owner may not change, such as those of Go's module cache. Never fails. */
export async function removeFolder(folder: string): Promise<void> {
  const remove = () => rm(folder, { recursive: true, force: true });
  await remove()
    .catch(() => unlock(Buffer.from(folder)).then(remove))
    // What is left over is no reason to fail a session.
    .catch(() => {});
}

async function unlock(folder: Buffer): Promise<void> {
  try {
    await chmod(folder, 0o700);
    const entries = await readdir(folder, { withFileTypes: true, encoding: "buffer" });
    const inner = entries.filter((entry) => entry.isDirectory());
    await Promise.all(inner.map(({ name }) => unlock(Buffer.concat([folder, Buffer.from("/"), name]))));
  } catch {
    // The first attempt has removed it meanwhile.
  }
}
