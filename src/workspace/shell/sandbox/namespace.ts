import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { type FileHandle, open } from "node:fs/promises";
import { promisify } from "node:util";
import type { Environment } from "../../../core/shell.ts";
import type { Argv } from "../process.ts";

/** The session's user namespace, in which the user is root and so may mount. */
export interface UserNamespace {
  /** The start of a command line that runs in it. More options of `nsenter` may follow. */
  enter: Argv;
  /** For the programs that mount. */
  env: Environment;
}

/** A copy of the machine's mounts, to which a session adds its own. Descriptors hold it, so it ends with Covey. */
export interface MountNamespace extends AsyncDisposable {
  /** Put before an absolute path, it leads this process to the file that the namespace has there. */
  root: string;
  /** The start of a command line that runs in it. More options of `nsenter` may follow. */
  enter: Argv;
  /** Runs a shell script in a folder, and ignores how it ends. */
  run(script: string, folder: string): Promise<void>;
}

/** A path that other programs can open too. */
export function pathOf({ fd }: FileHandle): string {
  return `/proc/${process.pid}/fd/${fd}`;
}

/** Runs the shell command `setUp` there first, in `cwd`. Resolves with undefined if that fails. */
export async function openMountNamespace(
  { enter: [nsenter, ...user], env }: UserNamespace,
  setUp: string,
  cwd: string,
): Promise<MountNamespace | undefined> {
  const unshare = ["unshare", "--mount", "--propagation=slave", "/bin/sh", "-c", `${setUp} && echo && read _`];
  const holder = spawn(nsenter, [...user, ...unshare], { cwd, env, stdio: ["pipe", "pipe", "ignore"] });
  const closed = once(holder, "close");
  await using _holder = {
    async [Symbol.asyncDispose]() {
      holder.stdin.destroy();
      await closed;
    },
  };
  if (!(await Promise.race([once(holder.stdout, "data"), closed.then(() => false)]))) return undefined;

  const handles = await Promise.all([open(`/proc/${holder.pid}/ns/mnt`), open(`/proc/${holder.pid}/root`)]);
  const options = [...user, `--mount=${pathOf(handles[0])}`];
  return {
    root: pathOf(handles[1]),
    enter: [nsenter, ...options],
    async run(script, folder) {
      await promisify(execFile)(nsenter, [...options, "/bin/sh", "-c", `cd "$0" && { ${script}; }; :`, folder], {
        env,
      });
    },
    [Symbol.asyncDispose]: async () => void (await Promise.all(handles.map((handle) => handle.close()))),
  };
}

/**
 * The options of an overlay. Layers are named by plain relative paths, since `mount` gives commas and colons a meaning.
 * Without `volatile`, unmounting would sync the whole disk.
 */
export function overlayOptions(lowers: string[], writable?: { upper: string; work: string }): string {
  const top = writable ? `upperdir=${writable.upper},workdir=${writable.work},volatile` : "ro";
  return `lowerdir=${lowers.join(":")},${top},index=off,userxattr`;
}
