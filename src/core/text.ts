/** The first `length` characters, never ending in half of one. */
export function beginning(text: string, length: number): string {
  return text.length <= length ? text : text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
}

/** One short line, for a list or a status bar. */
export function brief(text: string, length = 80): string {
  const line = beginning(text, length * 4)
    .replace(/\s+/g, " ")
    .trim();
  return line.length > length ? `${beginning(line, length - 1)}…` : line;
}

/** Both ends of a text, in about `length` characters. */
export function abridge(text: string, length: number): string {
  if (text.length <= length) return text;
  const head = Math.floor(length / 3);
  const tail = text.slice(text.length - (length - head)).toWellFormed();
  return `${beginning(text, head)}\n[… ${text.length - length} characters left out …]\n${tail}`;
}

/** The first few of many names. */
export function someOf(names: readonly string[], most = 20): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function indent(text: string, prefix = "  "): string {
  return prefix + text.trimEnd().replaceAll("\n", `\n${prefix}`);
}

/** Lines of cells in aligned columns. */
export function table(rows: string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, cell.length);
  const line = (row: string[]) => row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join("  ");
  return rows.map((row) => line(row).trimEnd());
}

/** Control characters but tabs and line ends, and the marks that reorder text. */
const ACTIVE = /[^\P{Cc}\t\r\n]|\r(?!\n)|\p{Bidi_Control}/gu;

/** Text that can't drive a terminal or disguise itself. Such characters are spelt as in JSON, so JSON keeps its meaning. */
export function inert(text: string): string {
  return text.replace(ACTIVE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** What stands in place of a provider's key or a token. */
export const REDACTED = "[redacted]";

export function redact(text: string, secrets: readonly string[]): string {
  return secrets.reduce((safe, secret) => safe.replaceAll(secret, REDACTED), text);
}
