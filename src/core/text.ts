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
