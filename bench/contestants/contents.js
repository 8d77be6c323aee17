/** What a file of the benchmark holds: lines of text, and at the end its name. */
export function contentsOf(path, bytes) {
  return `end of ${path}\n`.padStart(
    bytes,
    "The quick brown fox jumps over the lazy dog, and then does it once more.\n",
  );
}
