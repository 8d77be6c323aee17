/** What Covey reads out of the Markdown of an instruction file. */

const FENCED = /^[ \t]*(`{3,}(?=[^`\n]*$)|~{3,})[\s\S]*?(?:^[ \t]*\1[`~]*[ \t]*$|(?![\s\S]))/gm;

/** Blanks out code and comments, and keeps every position. */
function proseOf(text: string): string {
  const blank = (code: string) => " ".repeat(code.length);
  return text.replace(FENCED, blank).replace(/``.*?``|`[^`\n]*`|<!--[\s\S]*?(?:-->|$)/g, blank);
}

/** The words after an `@`. Many are no paths, such as the names of people and packages. */
export function mentionsIn(text: string): string[] {
  const words = proseOf(text).matchAll(/(?<=^|[\s(*_])@((?:\\ |[^\s#])+)/g);
  return [...new Set(words.map(([, word = ""]) => word.replaceAll("\\ ", " ").replace(/[.,;:!?)*_]{1,9}$/, "")))];
}

/** Splits before each heading. */
export function sectionsOf(text: string): string[] {
  const starts = [
    0,
    ...proseOf(text)
      .matchAll(/(?<=\n)#{1,6} /g)
      .map(({ index }) => index),
  ];
  return starts.map((start, index) => text.slice(start, starts[index + 1]));
}

/** A rule's text, and the `paths` of its header as they are written. */
export function parseRuleFile(text: string): { body: string; paths?: string } {
  const [whole = "", header = ""] = /^---[ \t]*\n([\s\S]*?)\n---[ \t]*(?:\n|$)/.exec(text) ?? [];
  const [, paths = ""] = /^["']?paths["']?\s*:(.*(?:\n(?:[\s#\]-].*)?)*)/im.exec(header) ?? [];
  const globs = paths.split("\n").map((line) => line.replace(/^\s*(-\s+|#.*)/, "").trim());
  return {
    body: text.slice(whole.length).trim(),
    paths: globs
      .filter(Boolean)
      .join(", ")
      .replace(/^\[\]$/, ""),
  };
}
