/** Error messages for an edit whose `old_text` matches nowhere, or more than once. */
import { distance } from "fastest-levenshtein";
import { numbered } from "./numbers.ts";

const SHOWN_LINES = 20;
const SHOWN_WIDTH = 200;
const COMPARED_LINES = 20_000;

export function explainNoMatch(content: string, oldText: string): string {
  const lines = content.split(/\r?\n/);
  const wanted = oldText.trim().split("\n").map(collapseSpaces);
  const collapsed = lines.map(collapseSpaces);
  const start = byEqualLines(collapsed, wanted) ?? bySimilarLine(collapsed, wanted);
  if (start === undefined)
    return "old_text isn't in the file, nor is anything like it. Read the file, and copy from it.";
  const cause = wanted.every((line, index) => line === collapsed[start + index]) ? ": the whitespace differs" : "";
  const numbers = wanted.map((_, index) => start + index + 1).filter((number) => number > 0 && number <= lines.length);
  const nearest = quote(lines, numbers);
  const undecodable = nearest.includes("\uFFFD")
    ? "\n\uFFFD marks bytes that aren't UTF-8. Match the text beside them."
    : "";
  return `old_text isn't in the file${cause}. Copy it exactly, without line numbers. The nearest lines:\n${nearest}${undecodable}`;
}

export function explainAmbiguity(content: string, matches: number[]): string {
  const places = quote(content.split(/\r?\n/), [...new Set(matches)]);
  return `old_text matches ${matches.length} times. Add neighbouring lines to pick one, or set replace_all.\n${places}`;
}

function collapseSpaces(line: string): string {
  return line.replace(/\s+/g, " ").trim();
}

function quote(lines: string[], numbers: number[]): string {
  const shown = numbers.slice(0, SHOWN_LINES).map((number) => {
    const line = lines[number - 1] ?? "";
    return numbered(number, line.length > SHOWN_WIDTH ? `${line.slice(0, SHOWN_WIDTH).toWellFormed()}…` : line);
  });
  return shown.join("\n") + (numbers.length > SHOWN_LINES ? "\n…" : "");
}

/** Each line that the file shares with the wanted text votes, by its length, for where that text would start. */
function byEqualLines(lines: string[], wanted: string[]): number | undefined {
  const positions = new Map(wanted.map((line, index) => [line, index]));
  const votes = new Map<number, number>();
  let best: number | undefined;
  // A match of three characters or fewer, such as a lone brace, is no evidence.
  let most = 3;
  for (const [index, line] of lines.entries()) {
    const position = positions.get(line);
    if (position === undefined) continue;
    const start = index - position;
    const total = (votes.get(start) ?? 0) + line.length;
    votes.set(start, total);
    if (total > most) [best, most] = [start, total];
  }
  return best;
}

function bySimilarLine(lines: string[], wanted: string[]): number | undefined {
  const longest = wanted.reduce((a, b) => (b.length > a.length ? b : a));
  const probe = longest.slice(0, SHOWN_WIDTH);
  let best: number | undefined;
  let most = probe.length / 2;
  for (const [index, line] of lines.slice(0, COMPARED_LINES).entries()) {
    const candidate = line.slice(0, SHOWN_WIDTH);
    // The wanted text may be a part of a line, so extra characters count for little.
    const extra = Math.max(0, candidate.length - probe.length);
    const score = probe.length - distance(probe, candidate) + extra * 0.9;
    if (score > most) [best, most] = [index - wanted.indexOf(longest), score];
  }
  return best;
}
