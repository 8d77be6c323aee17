import type { Block } from "./conversation.ts";

const IMAGE_TOKENS = 1000;

/** In quarters of a token: 1 for an ASCII character and 4 for a CJK one, from the length in UTF-8 alone. */
function quarters(text: string): number {
  return text.length + (Buffer.byteLength(text) - text.length) * 1.5;
}

export function countTokens(text: string): number {
  return Math.ceil(quarters(text) / 4);
}

export function blockTokens({ text, images }: Block): number {
  return countTokens(text) + (images?.length ?? 0) * IMAGE_TOKENS;
}

/** The longest start of `text` that fits in `tokens`. */
export function cutToTokens(text: string, tokens: number): string {
  let left = tokens * 4;
  let end = 0;
  for (const character of text) {
    left -= quarters(character);
    if (left < 0) break;
    end += character.length;
  }
  return text.slice(0, end);
}
