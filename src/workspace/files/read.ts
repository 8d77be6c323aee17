import { setImmediate } from "node:timers/promises";
import { Refusal } from "../../core/errors.ts";
import type { Image } from "../../core/tool.ts";
import type { Location } from "./locate.ts";
import { bytesAt, isBinary, type OpenFile, openFile } from "./open.ts";

/** Lines count from 1. `column` is the number of bytes to skip in the first, if it is longer than a page. */
export interface Range {
  offset?: number;
  column?: number;
  limit?: number;
}

export type Content =
  { kind: "text"; text: string; next?: Range } | { kind: "image"; image: Image } | { kind: "binary" };

const PAGE_BYTES = 50_000;
const PAGE_LINES = 2000;
const SCAN_BYTES = 2 ** 20;
/** 5 MB in base64, the most that every provider takes. */
const IMAGE_BYTES = 3_750_000;
const NEWLINE = 10;

/** How each format starts, in hex. */
const IMAGE_TYPES = [
  ["image/png", /^89504e470d0a1a0a/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^474946383[79]61/],
  ["image/webp", /^52494646.{8}57454250/],
] as const;

/** One page of a file. Memory use doesn't depend on the file's size. */
export async function readFile(
  location: Location,
  range: Range,
  signal: AbortSignal,
): Promise<Content & { version: string; size: number }> {
  using file = openFile(location);
  const { version, stats } = file;
  const image = imageOf(file, location);
  if (image) return { kind: "image", image, version, size: stats.size };
  if (isBinary(file)) return { kind: "binary", version, size: stats.size };
  const { offset = 1 } = range;
  const start = offset > 1 ? await startOfLine(file, offset, signal) : 0;
  const first = slice(file, start, PAGE_BYTES + 1);
  // Small models make up a column, and would lose the start of an ordinary line without noticing.
  const column = (first.indexOf(NEWLINE) + 1 || first.length) > PAGE_BYTES ? (range.column ?? 0) : 0;
  const bytes = column > 0 ? slice(file, start + column, PAGE_BYTES + 1) : first;
  if (column > 0 && bytes.length === 0) throw new Refusal(`column ${column} is past the end of the file.`);
  return { kind: "text", ...pageOf(bytes, { ...range, column }), version, size: stats.size };
}

function imageOf(file: OpenFile, { shown }: Location): Image | undefined {
  const start = file.head.toString("hex", 0, 12);
  const mediaType = IMAGE_TYPES.find(([, signature]) => signature.test(start))?.[0];
  if (!mediaType) return undefined;
  const { size } = file.stats;
  if (size > IMAGE_BYTES) {
    throw new Refusal(`${shown} is an image of ${size} bytes. Make a copy under ${IMAGE_BYTES} bytes, and read that.`);
  }
  return { mediaType, data: slice(file, 0, size).toString("base64") };
}

function slice({ fd, head, stats }: OpenFile, start: number, length: number): Buffer {
  return head.length >= stats.size ? head.subarray(start, start + length) : bytesAt(fd, start, length);
}

async function startOfLine(file: OpenFile, wanted: number, signal: AbortSignal): Promise<number> {
  let line = 0;
  let atLineStart = true;
  for (let position = 0; ; ) {
    const chunk = slice(file, position, SCAN_BYTES);
    if (chunk.length === 0) throw new Refusal(`offset ${wanted} is past the end: the file has ${line} lines.`);
    for (let at = 0; at < chunk.length; ) {
      if (atLineStart && ++line === wanted) return position + at;
      const end = chunk.indexOf(NEWLINE, at);
      atLineStart = end >= 0;
      at = atLineStart ? end + 1 : chunk.length;
    }
    position += chunk.length;
    // Other agents go on while a large file is scanned.
    await setImmediate(undefined, { signal });
  }
}

/** Ends with a whole line where one fits, and otherwise with a whole character. */
function pageOf(bytes: Buffer, { offset = 1, column = 0, limit = PAGE_LINES }: Range): { text: string; next?: Range } {
  const page = (end: number, next: Range) => ({
    text: bytes.toString("utf8", 0, end),
    next: end < bytes.length ? next : undefined,
  });
  if (bytes.length <= Math.min(limit, PAGE_BYTES)) return page(bytes.length, {});
  let end = 0;
  let lines = 0;
  for (; lines < limit && end < bytes.length; lines++) {
    const lineEnd = bytes.indexOf(NEWLINE, end) + 1 || bytes.length;
    if (lineEnd > PAGE_BYTES) break;
    end = lineEnd;
  }
  if (lines > 0) return page(end, { offset: offset + lines });
  end = PAGE_BYTES;
  while (end > PAGE_BYTES - 3 && (bytes.readUInt8(end) & 0xc0) === 0x80) end--;
  return page(end, { offset, column: column + end });
}
