import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";

const GRACE_MS = 500;
const STDERR_KEPT = 1000;

interface Launch {
  command: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/**
 * A server on stdio, in a process group of its own. The SDK's transport signals only the process that it started,
 * which leaves the real server running behind `npx` or a shell script.
 */
export class ServerProcess implements Transport {
  onclose?: Transport["onclose"];
  onerror?: Transport["onerror"];
  onmessage?: Transport["onmessage"];
  /** How it ended. Undefined while it runs. */
  ending?: string;
  stderrEnd = "";
  readonly #launch: Launch;
  #child?: ChildProcessWithoutNullStreams;
  #closed?: Promise<unknown>;
  #closing?: Promise<void>;

  constructor(launch: Launch) {
    this.#launch = launch;
  }

  async start(): Promise<void> {
    if (this.#closing) throw new Error("It was closed before it started.");
    const { command, args, ...options } = this.#launch;
    const child = spawn(command, args, { ...options, detached: true });
    const buffer = new ReadBuffer();
    this.#child = child;
    this.#closed = new Promise((resolve) => child.once("close", resolve)).then(() => this.onclose?.());
    child.once("exit", (code, signal) => {
      this.ending ??= `It exited with ${signal ?? `code ${code}`}.`;
      void this.close();
    });
    child.stdin.on("error", (error) => this.onerror?.(error));
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.stderrEnd = (this.stderrEnd + text).slice(-STDERR_KEPT);
    });
    child.stdout.on("data", (chunk: Buffer) => {
      try {
        buffer.append(chunk);
      } catch (error) {
        this.ending ??= `It was stopped: ${error}.`;
        void this.close();
      }
      this.#deliver(buffer);
    });
    await once(child, "spawn");
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin.write(serializeMessage(message));
  }

  close(): Promise<void> {
    this.#closing ??= this.#stop();
    return this.#closing;
  }

  #deliver(buffer: ReadBuffer): void {
    while (true) {
      try {
        const message = buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch {
        // Servers log to stdout by mistake. Such a line answers no request.
      }
    }
  }

  async #stop(): Promise<void> {
    const child = this.#child;
    if (!child?.pid) return;
    child.stdin.end();
    for (const signal of ["SIGTERM", "SIGKILL"]) {
      await Promise.race([this.#closed, delay(GRACE_MS, undefined, { ref: false })]);
      try {
        process.kill(-child.pid, signal);
      } catch {
        break; // Nobody is left in the group.
      }
    }
    // A process that left the group may still hold the pipes.
    child.stdout.destroy();
    child.stderr.destroy();
    await this.#closed;
  }
}
