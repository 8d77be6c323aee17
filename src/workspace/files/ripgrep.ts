import { spawn } from "node:child_process";
import { once } from "node:events";
import { Refusal } from "../../core/errors.ts";
import { lineSplitter } from "../../core/lines.ts";
import { Semaphore } from "../../core/semaphore.ts";
import { repositoryAt } from "../git/folders.ts";

const COMMON_FLAGS = [
  "--no-config",
  "--no-messages",
  "--hidden",
  "--null",
  "--sort=path",
  "--glob=!.git",
  // A line break in a name would forge a record.
  "--glob=!*\n*",
];

/** A step may have hundreds of searches, and a process may have as few as 256 open files. */
const searching = new Semaphore(16);

interface Options {
  cwd: string;
  separator: string;
  signal?: AbortSignal;
  /** A command prefix that enters the mount namespace in which `cwd` is found. */
  enter?: string[];
}

/** Streams ripgrep's output, split at `separator`. Leaving the loop ends the process. */
export async function* ripgrep(args: string[], { cwd, separator, signal, enter }: Options): AsyncGenerator<string> {
  const { rgPath } = await import("@vscode/ripgrep");
  // Within a repository, this flag would also apply the .gitignore files above its root.
  const ignoreFlags = repositoryAt(cwd) ? [] : ["--no-require-git"];
  const prefix = enter ? [...enter, "/bin/sh", "-c", 'cd "$0" && exec "$@"', cwd] : [];
  const [program = rgPath, ...rest] = [...prefix, rgPath, ...COMMON_FLAGS, ...ignoreFlags, ...args];
  using _slot = await searching.take(signal);
  const child = spawn(program, rest, {
    cwd: enter ? "/" : cwd,
    signal,
    stdio: ["ignore", "pipe", "pipe"],
  });
  // A process that couldn't start may have no streams. This throws the cause.
  if (child.pid === undefined) await once(child, "spawn");
  using _process = { [Symbol.dispose]: () => child.kill() };
  let stderr = "";
  child.on("error", (error) => (stderr += error.message));
  child.stderr.setEncoding("utf8").on("data", (text) => (stderr += text));
  const closed = new Promise<number | null>((resolve) => child.on("close", resolve));

  const split = lineSplitter(separator);
  for await (const chunk of child.stdout.setEncoding("utf8")) yield* split(chunk);
  const code = await closed;
  signal?.throwIfAborted();
  // 1 is "no match", and a silent 2 is an unreadable file.
  if (code === 0 || code === 1 || (code === 2 && !stderr)) return;
  throw new Refusal(`The search failed: ${stderr.replace(/^rg: /, "").trim().slice(0, 1000) || "it was killed"}`);
}
