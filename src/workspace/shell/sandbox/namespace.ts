import { spawn } from "node:child_process";
import { once } from "node:events";
import { type FileHandle, open } from "node:fs/promises";
import { createInterface } from "node:readline";
import { Refusal } from "../../../core/errors.ts";
import { Resources } from "../../../core/resources.ts";
import type { Environment } from "../../../core/shell.ts";
import { type Argv, shellQuoted } from "../process.ts";

/** The session's user namespace, in which the user is root and so may mount. */
export interface UserNamespace {
  /** The start of a command line that runs in it. More options of `nsenter` may follow. */
  enter: Argv;
  /** For the programs that mount. */
  env: Environment;
}

/** A copy of the machine's mounts, to which a session adds its own. Only Covey holds it, so it ends with Covey. */
export interface MountNamespace extends AsyncDisposable {
  /** The prefix under which this process finds the namespace's files. */
  root: string;
  /** The start of a command line that runs in it. More options of `nsenter` may follow. */
  enter: Argv;
  /** Runs a shell script in a folder, and ignores how it ends. */
  run(script: string, folder: string): Promise<void>;
}

/** A path through which other programs can open the same file. */
export function pathOf({ fd }: FileHandle): string {
  return `/proc/${process.pid}/fd/${fd}`;
}

/** Runs the shell command `setUp` there first, in `folder`. Resolves with undefined if that fails. */
export async function openMountNamespace(
  { enter: [nsenter, ...user], env }: UserNamespace,
  setUp: string,
  folder: string,
): Promise<MountNamespace | undefined> {
  await using resources = new Resources();
  // The shell stays, since starting a process from Node before each command would slow every one down.
  const shell = spawn(nsenter, [...user, "unshare", "--mount", "--propagation=slave", "/bin/sh"], {
    env,
    detached: true,
    stdio: ["pipe", "pipe", "ignore"],
  });
  const closed = once(shell, "close");
  resources.defer(async () => {
    shell.stdin.end();
    await closed;
  });
  // If the shell has ended, `run` finds out when its output ends.
  shell.stdin.on("error", () => {});
  const answers = createInterface(shell.stdout)[Symbol.asyncIterator]();

  async function statusOf(script: string, cwd: string): Promise<string | undefined> {
    shell.stdin.write(`cd ${shellQuoted(cwd)} && { ${script}; } </dev/null >/dev/null; echo $?; cd /\n`);
    return (await answers.next()).value;
  }

  if ((await statusOf(setUp, folder)) !== "0") return undefined;
  const hold = async (name: string) => pathOf(resources.use(await open(`/proc/${shell.pid}/${name}`)));
  const [root, mounts] = [await hold("root"), await hold("ns/mnt")];
  const held = resources.move();
  return {
    root,
    enter: [nsenter, ...user, `--mount=${mounts}`],
    async run(script, cwd) {
      if (!(await statusOf(script, cwd)))
        throw new Refusal("The sandbox's helper process was ended. Resume the session.");
    },
    [Symbol.asyncDispose]: () => held[Symbol.asyncDispose](),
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
