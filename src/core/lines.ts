const LONGEST_LINE = 64 * 2 ** 20;

/**
 * Returns a function that takes a stream's next chunk, and gives the lines that it completes. By default only LF ends a line:
 * `readline` would also end one at U+2028, which JSON leaves as it is.
 */
export function lineSplitter(separator = "\n"): (chunk: string) => string[] {
  let rest = "";
  return (chunk) => {
    const [first, ...more] = chunk.split(separator);
    const lines = [rest + first, ...more];
    rest = lines.pop() ?? "";
    if (rest.length > LONGEST_LINE) throw new Error("A message is longer than 64 MiB.");
    return lines;
  };
}
