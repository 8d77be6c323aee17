/** Control characters but tabs and line ends, and the marks that reorder text. */
const ACTIVE = /[^\P{Cc}\t\r\n]|\r(?!\n)|\p{Bidi_Control}/gu;

/** Spells such characters as JSON does, so JSON keeps its meaning. */
export function inert(text: string): string {
  return text.replace(ACTIVE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
