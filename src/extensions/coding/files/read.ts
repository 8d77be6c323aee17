import { isUtf8 } from "node:buffer";
import { setImmediate } from "node:timers/promises";
import { decode, encodingOf, hasBom } from "../../../core/encoding.ts";
import { Refusal } from "../../../core/errors.ts";
import { Semaphore } from "../../../core/semaphore.ts";
import type { Image } from "../../../core/tool.ts";
import type { Location } from "../../../workspace/files/locate.ts";
import { bytesAt, type OpenFile, openFile } from "../../../workspace/files/open.ts";
import { isNotebookName, parseNotebook, showNotebook } from "./notebook.ts";
import { numbered } from "./numbers.ts";
import { isBinary, LARGEST_TEXT, loadBytes } from "./text.ts";

/** Lines count from 1. `column` is the number of bytes to skip in the first, if it is longer than a page. */
export interface Range {
  offset?: number;
  column?: number;
  limit?: number;
}

interface Page {
  text: string;
  next?: Range;
  /** The text has U+FFFD in place of bytes that aren't UTF-8. */
  isLossy: boolean;
}

/** Gives up to `length` bytes of UTF-8. */
type Source = (start: number, length: number) => Buffer;

export type Content = ({ kind: "text" | "notebook" } & Page) | { kind: "image"; image: Image } | { kind: "binary" };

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

/** A step may have hundreds of reads, and a process may have as few as 256 open files. */
const reading = new Semaphore(16);

/** One page of a file, with line numbers. Only notebooks and UTF-16 are loaded whole. */
export async function readFile(
  location: Location,
  range: Range,
  signal: AbortSignal,
): Promise<Content & { version: string; size: number }> {
  using _slot = await reading.take(signal);
  using file = openFile(location);
  const { version, stats } = file;
  const image = imageOf(file, location);
  if (image) return { kind: "image", image, version, size: stats.size };
  if (isBinary(file)) return { kind: "binary", version, size: stats.size };
  const { kind, source } = sourceOf(file, location);
  const { offset = 1 } = range;
  const start = offset > 1 ? await startOfLine(source, offset, signal) : 0;
  const first = source(start, PAGE_BYTES + 1);
  // Small models make up a column, and would lose the start of an ordinary line without noticing.
  const column = (first.indexOf(NEWLINE) + 1 || first.length) > PAGE_BYTES ? (range.column ?? 0) : 0;
  const bytes = column > 0 ? source(start + column, PAGE_BYTES + 1) : first;
  if (column > 0 && bytes.length === 0) throw new Refusal(`column ${column} is past the end of the file.`);
  return { kind, ...pageOf(bytes, { ...range, column }), version, size: stats.size };
}

function sourceOf(file: OpenFile, { shown }: Location): { kind: "text" | "notebook"; source: Source } {
  const from = (text: string): Source => {
    const bytes = Buffer.from(text);
    return (start, length) => bytes.subarray(start, start + length);
  };
  const notebook = isNotebookName(shown) && file.stats.size <= LARGEST_TEXT && parseNotebook(loadBytes(file, shown));
  if (notebook) return { kind: "notebook", source: from(showNotebook(notebook)) };
  if (encodingOf(file.head) !== "utf-8") return { kind: "text", source: from(decode(loadBytes(file, shown))) };
  const skipped = hasBom(file.head) ? 3 : 0;
  return { kind: "text", source: (start, length) => slice(file, skipped + start, length) };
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

async function startOfLine(source: Source, wanted: number, signal: AbortSignal): Promise<number> {
  let line = 0;
  let atLineStart = true;
  for (let position = 0; ; ) {
    const chunk = source(position, SCAN_BYTES);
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
function pageOf(bytes: Buffer, { offset = 1, column = 0, limit = PAGE_LINES }: Range): Page {
  const lines: string[] = [];
  let end = 0;
  let size = 0;
  const page = (next: Range) => ({
    text: lines.join(""),
    next: end < bytes.length ? next : undefined,
    isLossy: !isUtf8(bytes.subarray(0, end)),
  });
  while (lines.length < limit && end < bytes.length) {
    const lineEnd = bytes.indexOf(NEWLINE, end) + 1 || bytes.length;
    const line = numbered(offset + lines.length, bytes.toString("utf8", end, lineEnd));
    size += Buffer.byteLength(line);
    if (lineEnd > PAGE_BYTES || (end > 0 && size > PAGE_BYTES)) break;
    lines.push(line);
    end = lineEnd;
  }
  if (end > 0 || bytes.length === 0) return page({ offset: offset + lines.length });
  end = PAGE_BYTES;
  while (end > PAGE_BYTES - 3 && (bytes.readUInt8(end) & 0xc0) === 0x80) end--;
  lines.push(numbered(offset, bytes.toString("utf8", 0, end)));
  return page({ offset, column: column + end });
}
