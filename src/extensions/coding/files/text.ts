/** A text file's content in the one form that the tools work on, and the way back to the file's own. */
import { BOM, decode, type Encoding, encode, encodingOf, hasBom, isDecodable } from "../../../core/encoding.ts";
import { Refusal } from "../../../core/errors.ts";
import type { Location } from "../../../workspace/files/locate.ts";
import { bytesAt, type OpenFile } from "../../../workspace/files/open.ts";

export interface Text {
  /** UTF-8 with no byte-order mark, or the file's own bytes if its encoding is unknown. */
  content: Buffer;
  encoding: Encoding;
  hasBom: boolean;
}

export const LARGEST_TEXT = 32 * 2 ** 20;

export function isBinary({ head }: OpenFile): boolean {
  return decode(head.subarray(0, 8192)).includes("\0");
}

/** Refuses a file that couldn't be written back as it is. */
export function loadText(file: OpenFile, { shown }: Location): Text {
  if (isBinary(file)) throw new Refusal(`${shown} is binary, or text of an unknown encoding, so it can't be changed.`);
  const bytes = loadBytes(file, shown);
  const encoding = encodingOf(bytes);
  if (encoding === "utf-8") return { content: bytes.subarray(hasBom(bytes) ? 3 : 0), encoding, hasBom: hasBom(bytes) };
  if (!isDecodable(bytes)) throw new Refusal(`${shown} is UTF-16 with invalid bytes, which a change would lose.`);
  return { content: Buffer.from(decode(bytes)), encoding, hasBom: true };
}

export function loadBytes({ fd, head, stats }: OpenFile, shown: string): Buffer {
  if (stats.size > LARGEST_TEXT) {
    throw new Refusal(`${shown} is over ${LARGEST_TEXT / 2 ** 20} MB, too large for this tool. Use a shell command.`);
  }
  return head.length >= stats.size ? head : bytesAt(fd, 0, stats.size);
}

/** The bytes to save for new `content`, in the encoding of the old. */
export function encodeLike({ encoding, hasBom }: Text, content: Buffer): Buffer {
  if (encoding !== "utf-8") return encode(BOM + decode(content), encoding);
  return hasBom ? Buffer.concat([Buffer.from(BOM), content]) : content;
}

/** In a file that has CRLF, a line that stays keeps its own end, and a new line gets the usual one. */
export function withLineEndsOf(old: string, text: string): string {
  if (!old.includes("\r\n")) return text;
  const lines = old.split("\n").slice(0, -1);
  const usual = lines.filter((line) => line.endsWith("\r")).length * 2 >= lines.length ? "\r" : "";
  const bare = (line: string) => line.replace(/\r$/, "");
  const unused = Map.groupBy(lines.toReversed(), bare);
  const parts = text.split("\n");
  const last = parts.pop() ?? "";
  return [...parts.map(bare).map((line) => unused.get(line)?.pop() ?? line + usual), last].join("\n");
}
