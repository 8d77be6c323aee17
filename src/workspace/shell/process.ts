import { type ChildProcess, type IOType, spawn } from "node:child_process";
import { accessSync, constants } from "node:fs";
import { constants as os } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import type { Writable } from "node:stream";
import type { Environment } from "../../core/shell.ts";
import { below, realPath } from "../files/paths.ts";

/** Lists the process groups of all that descend from the group `$$`, as agents run each command in a group of its own. */
const DESCENDANT_GROUPS = `PATH=/usr/bin:/bin; ps -A -o pid= -o ppid= -o pgid= | awk -v own=$$ '
  { parent[$1] = $2; group[$1] = $3 }
  END {
    for (pid in parent) {
      for (above = pid; above > 1 && group[above] != own; ) above = parent[above]
      if (above > 1 && group[pid] > 1 && group[pid] != own) print "-" group[pid]
    }
  }'`;

/** The program is stopped first: once it has ended, its children are no longer known as its own. */
const END_ALL = `kill -s STOP $$; kill -s KILL -- $(${DESCENDANT_GROUPS}) 0`;

/**
 * Leaves a watchdog in the process group and becomes the program. The watchdog reads a pipe whose other end only
 * Covey holds, so it wakes however Covey ends. It is forked twice, so that the program has no child it didn't start.
 */
const WATCHDOG = `(trap '' HUP INT TERM; (read _ <&3; ${END_ALL}) >/dev/null 2>&1 &); exec "$@" 3<&-`;

/** Disposing it kills the whole group, waits for the program's end and closes its streams. */
export interface ProcessGroup extends AsyncDisposable {
  child: ChildProcess;
  /** The program's exit code, or 128 plus its signal's number. Others in the group may still run. */
  exited: Promise<number>;
  kill(signal: NodeJS.Signals): void;
}

export type Argv = [program: string, ...args: string[]];

type Stream = IOType | number;

export interface GroupOptions {
  cwd?: string;
  env: Environment;
  stdio: [Stream, Stream, Stream];
  /** What the program can read from `LATE_INPUT`, once it is known. If it never is, the group is killed. */
  lateInput?: Promise<string>;
}

/** The file descriptor for `lateInput`. The watchdog has 3. */
export const LATE_INPUT = 4;

/** Starts a program, with no terminal, in a process group that can't outlive this process. */
export function spawnGroup(program: string, args: string[], options: GroupOptions): ProcessGroup {
  const { cwd, env, stdio, lateInput } = options;
  const child = spawn("/bin/sh", ["-c", WATCHDOG, "covey", program, ...args], {
    cwd,
    env,
    detached: true,
    stdio: [...stdio, "pipe", ...(lateInput ? ["pipe" as const] : [])],
  });
  const exited = new Promise<number>((resolve, reject) => {
    child.on("error", reject);
    child.on("exit", (code, signal) => resolve(signal ? 128 + os.signals[signal] : (code ?? 1)));
  });
  // Until the child closes, the watchdog keeps the group alive, so no other process can have its id.
  let closed = false;
  child.on("close", () => {
    closed = true;
  });

  function kill(signal: NodeJS.Signals): void {
    try {
      if (!closed && child.pid) process.kill(-child.pid, signal);
    } catch {
      // The group has just ended.
    }
  }

  // If the program doesn't read it, its exit status reports the failure.
  const late = (child.stdio?.[LATE_INPUT] as Writable | undefined)?.on("error", () => {});
  lateInput?.then(
    (text) => late?.end(text),
    () => kill("SIGKILL"),
  );

  return {
    child,
    exited,
    kill,
    async [Symbol.asyncDispose]() {
      kill("SIGKILL");
      await Promise.allSettled([exited]);
      for (const stream of child.stdio) stream?.destroy();
    },
  };
}

export function shellQuoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** The PATH without a project's own folders, where a sandboxed command could plant a program. */
export function safeFolders({ PATH = "", COVEY_WORKSPACE }: Environment): string[] {
  const isPlantable = (folder: string) =>
    folder.includes("node_modules") || (COVEY_WORKSPACE && below(COVEY_WORKSPACE, realPath(folder)));
  return PATH.split(delimiter).filter((folder) => isAbsolute(folder) && !isPlantable(folder));
}

export function findProgram(name: string, env: Environment): string | undefined {
  return safeFolders(env)
    .map((folder) => join(folder, name))
    .find(isExecutable);
}

export function findBash(env: Environment): string {
  return findProgram("bash", env) ?? "/bin/bash";
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
