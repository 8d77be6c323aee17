/**
 * A task's output on disk. Past the cap a file keeps only its end, under a first line that counts the bytes dropped.
 * Offsets count from the first byte ever written, so they stay true.
 */
import { appendFileSync, closeSync, existsSync, fstatSync, openSync, readSync, renameSync } from "node:fs";
import { basename } from "node:path";
import { bytesAt } from "./files/open.ts";

export const OUTPUT_CAP = 16 * 1024 * 1024;
const EXCERPT_HEAD = 4_000;
const EXCERPT_TAIL = 11_000;
const LONGEST_CHARACTER = 4;

export interface OutputWriter extends Disposable {
  write(data: Uint8Array | string): void;
  /** Everything, or the beginning and the end around a pointer to the file. */
  excerpt(): { excerpt: string; whole: boolean };
}

/** One page of a task's output. */
export interface OutputPage {
  text: string;
  /** Where the next read starts. */
  offset: number;
  /** Bytes between the offset asked for and the text, dropped at the cap. */
  skipped?: number;
  /** Bytes that are already there for the next read. */
  remaining?: number;
}

/** Writes are synchronous, so a fast producer waits instead of filling memory. */
export function createOutput(file: string, cap = OUTPUT_CAP): OutputWriter {
  let fd = openSync(file, "w+", 0o600);
  let head = Buffer.alloc(0);
  let written = 0;
  let size = 0;
  let kept: Buffer | undefined;

  function dropBeginning(): void {
    kept ??= Buffer.allocUnsafe(Math.floor(cap / 4));
    readSync(fd, kept, 0, kept.length, size - kept.length);
    const end = fromCharacterStart(kept);
    const notice = Buffer.from(`[${written - end.length}${noticeEnd(file)}`);
    // A reader sees the old file or the new one, never a mix.
    const [previous, next] = [fd, `${file}.next`];
    fd = openSync(next, "w+", 0o600);
    closeSync(previous);
    appendFileSync(fd, notice);
    appendFileSync(fd, end);
    renameSync(next, file);
    size = notice.length + end.length;
  }

  return {
    write(data) {
      const bytes = typeof data === "string" ? Buffer.from(data) : data;
      if (head.length < EXCERPT_HEAD)
        head = Buffer.concat([head, bytes], Math.min(EXCERPT_HEAD, written + bytes.length));
      appendFileSync(fd, bytes);
      written += bytes.length;
      size += bytes.length;
      if (size > cap) dropBeginning();
    },
    excerpt() {
      if (written <= EXCERPT_HEAD + EXCERPT_TAIL) return { excerpt: bytesAt(fd, 0, size).toString(), whole: true };
      const first = toCharacterEnd(head);
      const last = fromCharacterStart(bytesAt(fd, Math.max(0, size - EXCERPT_TAIL), EXCERPT_TAIL));
      const where = size === written ? "The whole output" : "The end of the output";
      const gap = `[${written - first.length - last.length} bytes left out. ${where} is in ${file}]`;
      return { excerpt: `${first}\n${gap}\n${last}`, whole: false };
    },
    [Symbol.dispose]: () => closeSync(fd),
  };
}

/** Up to `maxBytes` of whole characters from `offset` on. A file that isn't there yet is empty. */
export function readOutput(file: string, offset: number, maxBytes: number): OutputPage {
  if (!existsSync(file)) return { text: "", offset };
  const fd = openSync(file, "r");
  using _file = { [Symbol.dispose]: () => closeSync(fd) };
  const { dropped, noticeBytes } = readNotice(fd, file);
  const start = Math.max(offset, dropped);
  const position = start - dropped + noticeBytes;
  const limit = Math.max(maxBytes, LONGEST_CHARACTER);
  const available = Math.max(0, fstatSync(fd).size - position);
  const bytes = toCharacterEnd(bytesAt(fd, position, Math.min(limit, available)));
  return {
    text: fromCharacterStart(bytes).toString(),
    offset: start + bytes.length,
    ...(start > offset && { skipped: start - offset }),
    ...(available > limit && { remaining: available - bytes.length }),
  };
}

/** Names the file, so that a command that prints another task's file isn't mistaken for a notice. */
function noticeEnd(file: string): string {
  return ` bytes were dropped from the start of ${basename(file)}]\n`;
}

function readNotice(fd: number, file: string): { dropped: number; noticeBytes: number } {
  const [line = "", count, end] = /^\[(\d+)(.*\n)/.exec(bytesAt(fd, 0, 512).toString()) ?? [];
  if (end !== noticeEnd(file)) return { dropped: 0, noticeBytes: 0 };
  return { dropped: Number(count), noticeBytes: Buffer.byteLength(line) };
}

function continuesCharacter(byte = 0): boolean {
  return byte >> 6 === 0b10;
}

function fromCharacterStart(bytes: Buffer): Buffer {
  let start = 0;
  while (start < LONGEST_CHARACTER - 1 && continuesCharacter(bytes[start])) start++;
  return bytes.subarray(start);
}

function toCharacterEnd(bytes: Buffer): Buffer {
  let present = 1;
  while (present < LONGEST_CHARACTER && continuesCharacter(bytes.at(-present))) present++;
  // In UTF-8 a character's first byte starts with as many ones as the character has bytes.
  const needed = Math.min(Math.clz32(~((bytes.at(-present) ?? 0) << 24)), LONGEST_CHARACTER);
  return needed > present ? bytes.subarray(0, -present) : bytes;
}
