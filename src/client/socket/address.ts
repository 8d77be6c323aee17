/** A session's socket is in its folder, which only the user can enter and which the sandbox hides. */
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { SessionFolder } from "../../journal/folder.ts";

const SOCKET = "control.sock";
/** macOS allows 104 bytes with the final zero, and Linux 108. */
const LONGEST_ADDRESS = 103;

export function socketOf(folder: SessionFolder): string {
  return join(folder.path, SOCKET);
}

/** A name for the socket that is short enough to bind or connect to: if need be, through a temporary link. */
export function addressOf(folder: SessionFolder): { path: string } & Disposable {
  const path = socketOf(folder);
  if (Buffer.byteLength(path) <= LONGEST_ADDRESS) return { path, [Symbol.dispose]() {} };
  const shortcut = mkdtempSync(join(tmpdir(), "covey-"));
  symlinkSync(folder.path, join(shortcut, "s"));
  return { path: join(shortcut, "s", SOCKET), [Symbol.dispose]: () => rmSync(shortcut, { recursive: true }) };
}
