/**
 * The channel to a running session: one JSON value a line, over a Unix socket. The socket is in the session's folder,
 * which only the user can enter and which the sandbox hides. History never crosses it: that is in the journal.
 */
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Decision, Delta } from "../../core/events.ts";
import { lineSplitter } from "../../core/lines.ts";
import type { SessionFolder } from "../../journal/folder.ts";

export type Command =
  | { type: "followUp"; path: string; text: string }
  | { type: "interrupt"; path: string }
  | { type: "stop"; path?: string }
  | { type: "decide"; id: string; decision: Decision }
  | { type: "background" };

export interface Order {
  id: number;
  /** `attend`: a person is at this end, and can decide approvals. */
  command: Command | { type: "attend" };
}

/** What a session tells all who are connected, in the order in which it happened. */
export type News = Delta | { type: "committed"; seq: number };

export type Answer = { type: "answer"; id: number; refusal?: string };

const SOCKET = "control.sock";
/** macOS allows 104 bytes with the final zero, and Linux 108. */
const LONGEST_ADDRESS = 103;

export function socketOf(folder: SessionFolder): string {
  return join(folder.path, SOCKET);
}

/** A name for the socket that is short enough to bind or connect to: if need be, through a passing link. */
export function addressOf(folder: SessionFolder): { path: string } & Disposable {
  const path = socketOf(folder);
  if (Buffer.byteLength(path) <= LONGEST_ADDRESS) return { path, [Symbol.dispose]() {} };
  const detour = mkdtempSync(join(tmpdir(), "covey-"));
  symlinkSync(folder.path, join(detour, "s"));
  return { path: join(detour, "s", SOCKET), [Symbol.dispose]: () => rmSync(detour, { recursive: true }) };
}

export function writeLine(socket: Socket, value: Order | News | Answer): void {
  if (socket.writable) socket.write(`${JSON.stringify(value)}\n`);
}

/** A line that isn't JSON ends the connection. Any error is followed by `close`, which is where to handle it. */
export function readLines<Value>(socket: Socket, hear: (value: Value) => void): void {
  const split = lineSplitter();
  socket.on("error", () => {}).setEncoding("utf8");
  socket.on("data", (chunk: string) => {
    try {
      for (const line of split(chunk)) hear(JSON.parse(line));
    } catch (error) {
      socket.destroy(error as Error);
    }
  });
}
