/** All that the command prints goes through here, so that no text from an agent or a file can drive a terminal. */
import { paint, type Style } from "../display/terminal.ts";

/** For a message that a script reads as one line. Unlike `brief`, it drops nothing. */
export function oneLine(text: string): string {
  return text.trim().replace(/\s+/g, (space) => (space.includes("\n") ? " " : space));
}

/** To stdout. A file or a pipe gets the text exactly. */
export function print(text: string, style?: Style): void {
  process.stdout.write(`${process.stdout.isTTY ? paint(text, style, process.stdout) : text}\n`);
}

/** To stderr. */
export function tell(text: string, style?: Style): void {
  process.stderr.write(`${paint(text, style)}\n`);
}

/** Prints each item no faster than stdout is read, and stops when its reader has gone. */
export async function printEach<T>(values: Iterable<T> | AsyncIterable<T>, format: (value: T) => string = String) {
  for await (const value of values) {
    print(format(value));
    const isBehind = process.stdout.writableNeedDrain || !process.stdout.writable;
    if (isBehind && (await flush(process.stdout))) return;
  }
}

/** Resolves when all earlier writes are out, with the error if they failed. */
export function flush(stream: NodeJS.WriteStream): Promise<Error | null | undefined> {
  return new Promise((resolve) => stream.write("", resolve));
}

export function tellWarning(warning: string): void {
  tell(`warning: ${warning}`, "yellow");
}
