const ALPHABET = "0123456789abcdefghijklmnopqrstuvwxyz";

/** A letter for the kind, then eight random characters. */
export function newId(letter: string, random: () => number): string {
  let id = letter;
  while (id.length < 9) id += ALPHABET[Math.floor(random() * ALPHABET.length)];
  return id;
}
