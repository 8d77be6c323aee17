/** A program that speaks JSON, one value a line. */
import { PassThrough } from "node:stream";
import { setTimeout as delay } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { onAbort } from "../../core/abort.ts";
import { lineSplitter } from "../../core/lines.ts";
import type { Environment } from "../../core/shell.ts";
import { type ProcessGroup, spawnGroup } from "../../workspace/shell/process.ts";

const STDERR_KEPT = 2000;
/** How long a program gets to save its session and end its commands. */
const GRACE_MS = 3000;

export interface Launch {
  cwd: string;
  env: Environment;
  /** Aborting it ends the stream of output. */
  signal: AbortSignal;
  /** The signal that stops it cleanly, if closing its input doesn't. */
  stop?: NodeJS.Signals;
}

export class Program implements AsyncDisposable {
  readonly #name: string;
  readonly #launch: Launch;
  readonly #group: ProcessGroup;
  readonly #chunks: AsyncIterable<string>;
  readonly #closed: Promise<unknown>;
  #stderr = "";

  constructor(file: string, args: string[], launch: Launch) {
    launch.signal.throwIfAborted();
    this.#name = file;
    this.#launch = launch;
    this.#group = spawnGroup(file, args, { cwd: launch.cwd, env: launch.env, stdio: ["pipe", "pipe", "pipe"] });
    const { child, exited } = this.#group;
    // A program that doesn't read its input is reported by its exit, not by a broken pipe.
    child.stdin?.on("error", () => {});
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_KEPT);
    });
    // Read into a buffer of its own, so that the program never blocks or gets a broken pipe while it ends.
    const output = new PassThrough({ encoding: "utf8", signal: launch.signal }).on("error", () => {});
    child.stdout?.on("data", (chunk) => output.writable && output.write(chunk)).on("end", () => output.end());
    this.#chunks = output;
    const closed = new Promise((resolve) => child.once("close", resolve));
    // What it left running would hold its output open.
    this.#closed = Promise.allSettled([exited]).then(async () => {
      this.#group.kill("SIGKILL");
      await withinGrace(closed);
      output.end();
    });
  }

  send(message: unknown): void {
    this.#group.child.stdin?.write(`${JSON.stringify(message)}\n`);
  }

  /** Gives it the whole of its input. */
  endInput(text: string): void {
    this.#group.child.stdin?.end(text);
  }

  async text(): Promise<string> {
    return (await Array.fromAsync(this.#chunks)).join("");
  }

  /** Lines that hold no JSON object are stray logging. */
  async *messages<Message>(): AsyncGenerator<Message> {
    const split = lineSplitter();
    for await (const chunk of this.#chunks) yield* split(chunk).flatMap(objectIn<Message>);
    yield* split("\n").flatMap(objectIn<Message>);
  }

  /** The error for a program whose output ended without a final event. */
  async failure(): Promise<Error> {
    await withinGrace(this.#closed);
    this.#group.kill("SIGKILL");
    const code = await this.#group.exited;
    const stderr = stripVTControlCharacters(this.#stderr).toWellFormed().trim();
    return new Error(`${this.#name} ended with code ${code} and no final event.${stderr && `\n${stderr}`}`);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await using group = this.#group;
    group.child.stdin?.end();
    const { signal, stop } = this.#launch;
    using _hurry = stop && onAbort(signal, () => group.kill(stop));
    await withinGrace(this.#closed);
  }
}

function withinGrace(work: Promise<unknown>): Promise<unknown> {
  return Promise.race([work, delay(GRACE_MS, undefined, { ref: false })]);
}

export function objectIn<Message>(line: string): Message[] {
  try {
    return /^\s*\{/.test(line) ? [JSON.parse(line)] : [];
  } catch {
    return [];
  }
}
