// A header is cut into its keys first, and each value is read alone. So a description that isn't valid YAML can
// neither spoil the other keys nor swallow them, and plain headers need no YAML parser.
import { stripVTControlCharacters } from "node:util";
import { Refusal } from "../core/errors.ts";
import { isRestriction, type ParsedFile, type Problem, resemblesRestriction, settingOf } from "./keys.ts";

const FENCE = /^---+\s*$/;
const KEY = /^["']?([A-Za-z][\w-]*(?: [\w-]+)?)["']?\s*:(.*)$/s;
const SPEAKER = /^(user|assistant|context|examples?|commentary)$/i;
const MAX_HEADER_LINES = 2000;

interface Entry {
  key: string;
  line: number;
  /** What follows the colon, then the lines below. */
  lines: string[];
}

export async function parseMarkdown(text: string): Promise<ParsedFile> {
  const lines = text.split("\n");
  const open = lines.findIndex((line) => line.trim());
  if (!FENCE.test(lines[open]?.trim() ?? "")) throw new Refusal("It doesn't begin with a header between --- lines.");
  const close = lines.findIndex((line, index) => index > open && FENCE.test(line));
  if (close < 0) throw new Refusal("Its header has no closing --- line.");
  if (close - open > MAX_HEADER_LINES) throw new Refusal(`Its header has more than ${MAX_HEADER_LINES} lines.`);

  const unreadable: Problem[] = [];
  const fields = [];
  for (const entry of splitEntries(lines.slice(open + 1, close).map(withoutInvisible), open + 2, unreadable)) {
    fields.push({ key: entry.key, line: entry.line, value: await readValue(entry, unreadable) });
  }
  const body = lines.slice(close + 1);
  const stray = strayRestriction(body);
  if (stray >= 0)
    unreadable.push({ line: close + 2 + stray, message: `The header already ended on line ${close + 1}.` });
  return { fields, body: body.join("\n").trim(), unreadable };
}

/** Pasted text carries characters that don't show, and that would hide a key. */
function withoutInvisible(line: string): string {
  return stripVTControlCharacters(line)
    .replace(/[\u200B\u2060\uFEFF]/g, "")
    .replace(/\u00A0/g, " ")
    .replace(/^\t+/, (tabs) => "  ".repeat(tabs.length));
}

function splitEntries(header: string[], firstLine: number, unreadable: Problem[]): Entry[] {
  const margin = /^\s*/.exec(header.find((line) => line.trim()) ?? "")?.[0] ?? "";
  const lastExampleEnd = header.findLastIndex((line) => line.includes("</example>"));
  const entries: Entry[] = [];
  let inExample = false;
  for (const [index, written] of header.entries()) {
    const unindented = written.startsWith(margin) ? written.slice(margin.length) : written;
    const text = unindented.startsWith("#") ? "" : unindented;
    const line = firstLine + index;
    const [, key, rest = ""] = KEY.exec(text) ?? [];
    const last = entries.at(-1);
    const inDescription = last && settingOf(last.key) === "description";
    if (key && !(inDescription && (inExample || isProse(key)))) entries.push({ key, line, lines: [rest] });
    else if (last) last.lines.push(text);
    else if (text.trim()) unreadable.push({ line, message: 'This line is not of the form "key: value".' });
    if (text.includes("example>")) {
      inExample = index < lastExampleEnd && text.lastIndexOf("<example>") > text.lastIndexOf("</example>");
    }
  }
  return entries;
}

function isProse(key: string): boolean {
  return SPEAKER.test(key) || (/^[A-Z]| /.test(key) && !settingOf(key) && !resemblesRestriction(key));
}

async function readValue({ key, line, lines }: Entry, unreadable: Problem[]): Promise<unknown> {
  const written = lines.join("\n").trim();
  if (/^"[^"\\\n]*"$/.test(written)) return written.slice(1, -1);
  const setting = settingOf(key);
  const isText = setting === "description" || setting === "prompt";
  // In a sentence, ": " and " #" are meant as text.
  const isPlain = isText ? !/^["'|>]/.test(written) : /^\w[\w ,./*()-]*$/.test(written);
  if (!isPlain) {
    const { parseDocument } = await import("yaml");
    const document = parseDocument(`value: ${lines.join("\n")}\n`, { schema: "failsafe", logLevel: "silent" });
    try {
      const { value, ...others } = document.toJS();
      if (document.errors.length === 0 && Object.keys(others).length === 0) return value ?? "";
    } catch {
      // An alias that leads nowhere, as in `tools: *`, is text too.
    }
    if (written.includes("\n") && !isText && setting !== "name" && setting !== "unused" && setting !== undefined) {
      unreadable.push({ line, message: `The value of "${key}" is not valid YAML.` });
      return undefined;
    }
  }
  for (const [offset, text] of lines.entries()) {
    const [, word = "", separator] = /^\W*([\w-]+)[\s"'*`]*([:=：])?/.exec(text) ?? [];
    const suspect = separator ? resemblesRestriction(word) : isRestriction(word) && !/^\s/.test(text);
    if (offset > 0 && suspect)
      unreadable.push({ line: line + offset, message: `"${word}" is inside the value of "${key}".` });
  }
  return isText
    ? written
        .replace(/^[|>][+-]?\n/, "")
        .replace(/^[ \t]+/gm, "")
        .trim()
    : written;
}

/** A `---` inside a description ends the header early, and leaves its last keys above the real closing line. */
function strayRestriction(body: string[]): number {
  const fence = body.findIndex((line) => FENCE.test(line));
  const above = body.slice(0, fence);
  if (fence < 0 || above.some((line) => /^(#|```)/.test(line))) return -1;
  return above.findIndex((line) => /^[a-z]/.test(line) && isRestriction(KEY.exec(line)?.[1] ?? ""));
}
