// Works on strings of one character a byte, so that bytes that aren't UTF-8 pass through unchanged.
import { isUtf8 } from "node:buffer";
import { Refusal } from "../../../core/errors.ts";
import { explainAmbiguity, explainNoMatch } from "./mismatch.ts";

export interface Replacement {
  oldText: string;
  newText: string;
  all?: boolean;
}

const LEGACY = "The file isn't UTF-8, and its encoding is unknown, so";
const NON_ASCII = /[\x80-\xff]/;
/** In Shift-JIS, GB 18030 and Big5, the second byte of a character can look like ASCII. */
const DOUBLE_BYTE = /[\x80-\xff][0-9@-\xff]/;

/** LF and CRLF match each other, and the file keeps its own. `lines` tells where each match began. */
export function replace(content: Buffer, { oldText, newText, all }: Replacement): { content: Buffer; lines: number[] } {
  const raw = content.toString("latin1");
  const text = withLf(raw);
  const from = toByteString(oldText);
  const to = toByteString(newText);
  if (from === "") throw new Refusal("old_text is empty. Quote the text to replace, or make a new file with write.");
  if (from === to) throw new Refusal("old_text and new_text are the same, so there is nothing to change.");

  const starts = matchesOf(text, from, all ? from.length : 1);
  if (starts.length === 0) throw new Refusal(explainNoMatch(content.toString(), oldText));
  const lines = linesAt(text, starts);
  if (starts.length > 1 && !all) throw new Refusal(explainAmbiguity(content.toString(), lines));

  // What both texts share stays in place, with the line ends that it has.
  const { prefix, suffix } = commonEnds(from, to);
  const inserted = to.slice(prefix, to.length - suffix);
  const isLegacy = !isUtf8(content);
  if (isLegacy && NON_ASCII.test(inserted + from.slice(prefix, from.length - suffix))) {
    throw new Refusal(
      `${LEGACY} edit can add and remove only ASCII in it. Use an escape, or convert it with iconv first.`,
    );
  }
  const inRaw = rawOffsets(raw);
  let result = "";
  let copied = 0;
  const lastNewline = raw.lastIndexOf("\n");
  let newline = raw.indexOf("\n");
  for (const start of starts) {
    const begin = inRaw(start + prefix);
    const end = inRaw(start + from.length - suffix);
    if (isLegacy && DOUBLE_BYTE.test(raw.slice(Math.max(0, begin - 1), begin + 1))) {
      throw new Refusal(
        `${LEGACY} a change right after a \uFFFD could split a character. Start it later, or convert the file with iconv first.`,
      );
    }
    while (newline >= 0 && newline < begin) newline = raw.indexOf("\n", newline + 1);
    const ends = raw.slice(begin, end).match(/\r?\n/g) ?? [];
    const usual = raw[(newline >= 0 ? newline : lastNewline) - 1] === "\r" ? "\r\n" : "\n";
    let count = 0;
    result += raw.slice(copied, begin) + inserted.replaceAll("\n", () => ends[count++] ?? usual);
    copied = end;
  }
  return { content: Buffer.from(result + raw.slice(copied), "latin1"), lines };
}

const MAX_MATCHES = 100_000;

function matchesOf(text: string, wanted: string, step: number): number[] {
  const starts = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + step)) {
    if (starts.push(at) > MAX_MATCHES) throw new Refusal(`old_text matches over ${MAX_MATCHES} times. Quote more.`);
  }
  return starts;
}

export function withLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

/** A BOM is no part of the content, even if a model copies one from a command's output. */
function toByteString(text: string): string {
  return Buffer.from(withLf(text).replace(/^\uFEFF/, "")).toString("latin1");
}

function commonEnds(a: string, b: string): { prefix: number; suffix: number } {
  const most = Math.min(a.length, b.length);
  let prefix = 0;
  let suffix = 0;
  while (prefix < most && a[prefix] === b[prefix]) prefix++;
  while (prefix + suffix < most && a.at(-1 - suffix) === b.at(-1 - suffix)) suffix++;
  return { prefix, suffix };
}

/** Maps rising offsets in `withLf(raw)` to offsets in `raw`. */
function rawOffsets(raw: string): (offset: number) => number {
  let dropped = 0;
  let next = raw.indexOf("\r\n");
  return (offset) => {
    for (; next >= 0 && next < offset + dropped; dropped++) next = raw.indexOf("\r\n", next + 2);
    return offset + dropped;
  };
}

function linesAt(text: string, offsets: number[]): number[] {
  let line = 1;
  let next = text.indexOf("\n");
  return offsets.map((offset) => {
    for (; next >= 0 && next < offset; line++) next = text.indexOf("\n", next + 1);
    return line;
  });
}
