/** Text is UTF-8 unless a byte-order mark says UTF-16. No other encoding is guessed. */
export type Encoding = "utf-8" | "utf-16le" | "utf-16be";

export const BOM = "\uFEFF";

export function encodingOf(bytes: Buffer): Encoding {
  const mark = bytes.toString("hex", 0, 2);
  return mark === "fffe" ? "utf-16le" : mark === "feff" ? "utf-16be" : "utf-8";
}

/** Leaves out the byte-order mark, and gives U+FFFD for bytes that aren't valid. */
export function decode(bytes: Buffer): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

export function encode(text: string, encoding: Encoding): Buffer {
  const bytes = Buffer.from(text, encoding === "utf-8" ? "utf8" : "utf16le");
  return encoding === "utf-16be" ? bytes.swap16() : bytes;
}

export function hasBom(bytes: Buffer): boolean {
  return /^(efbbbf|fffe|feff)/.test(bytes.toString("hex", 0, 3));
}

/** Whether `decode` keeps every byte. */
export function isDecodable(bytes: Buffer): boolean {
  return encode((hasBom(bytes) ? BOM : "") + decode(bytes), encodingOf(bytes)).equals(bytes);
}
