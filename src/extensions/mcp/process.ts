import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";
import type { Environment } from "../../core/shell.ts";
import { type ProcessGroup, spawnGroup } from "../../workspace/shell/process.ts";

const GRACE_MS = 500;
const STDERR_KEPT = 1000;
const NOT_FOUND = 127;

interface Launch {
  command: string;
  args: string[];
  cwd: string;
  env: Environment;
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
  #group?: ProcessGroup;
  #closed?: Promise<unknown>;
  #closing?: Promise<void>;

  constructor(launch: Launch) {
    this.#launch = launch;
  }

  async start(): Promise<void> {
    if (this.#closing) throw new Error("It was closed before it started.");
    const { command, args, ...options } = this.#launch;
    this.#group = spawnGroup(command, args, { ...options, stdio: ["pipe", "pipe", "pipe"] });
    const { child, exited } = this.#group;
    const buffer = new ReadBuffer();
    // Its last output may arrive after its exit.
    const outputs = [child.stdout, child.stderr].map((stream) => stream && once(stream, "close"));
    this.#closed = Promise.allSettled([exited, ...outputs]).then(() => this.onclose?.());
    child.once("exit", (code, signal) => {
      this.ending ??= `It exited with ${signal ?? `code ${code}`}.`;
      void this.close();
    });
    child.stdin?.on("error", (error) => this.onerror?.(error));
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.stderrEnd = (this.stderrEnd + text).slice(-STDERR_KEPT);
    });
    child.stdout?.on("data", (chunk: Buffer) => {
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

  /** The shell that starts it, whose name is `covey`, found no such command. */
  get isMissing(): boolean {
    return this.#group?.child.exitCode === NOT_FOUND && this.stderrEnd.startsWith("covey: ");
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#group?.child.stdin?.write(serializeMessage(message));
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
    const group = this.#group;
    if (!group) return;
    const grace = () => Promise.race([this.#closed, delay(GRACE_MS, undefined, { ref: false })]);
    group.child.stdin?.end();
    await grace();
    group.kill("SIGTERM");
    await grace();
    await group[Symbol.asyncDispose]();
    await this.#closed;
  }
}
