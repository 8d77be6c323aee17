/** `*` matches any text, and `\*` a star. Never backtracks, whatever text a model sends. */
export function wildcard(pattern: string): (text: string) => boolean {
  const [first = "", ...middle] = pattern.split(/(?<!\\)\*/).map((part) => part.replaceAll("\\*", "*"));
  const last = middle.pop();
  if (last === undefined) return (text) => text === first;
  return (text) => {
    if (!text.startsWith(first)) return false;
    let at = first.length;
    for (const part of middle) {
      const found = text.indexOf(part, at);
      if (found < 0) return false;
      at = found + part.length;
    }
    return text.length - last.length >= at && text.endsWith(last);
  };
}

/** The pattern that matches only this text. */
export function literal(text: string): string {
  return text.replaceAll("*", "\\*");
}
