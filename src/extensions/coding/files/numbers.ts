/**
 * The line numbers that `read` shows. The arrow is rare in files, so text that was copied with its numbers is easy to
 * spot.
 */
import { Refusal } from "../../../core/errors.ts";

const NUMBERED = /^ *\d+→/gm;

export function numbered(number: number, line: string): string {
  return `${number}→${line}`;
}

export function withoutNumbers(text: string): string {
  return text.replace(NUMBERED, "");
}

/** Refuses a parameter with numbers on half of its lines or more, unless the file has such lines itself. */
export function refuseLineNumbers(parameter: string, text: string, file?: Buffer): void {
  const numbers = text.match(NUMBERED)?.length;
  if (!numbers || numbers * 2 < (text.match(/^.+/gm)?.length ?? 0) || file?.toString().match(NUMBERED)) return;
  throw new Refusal(
    `${parameter} has read's line numbers, such as "${numbered(1, "")}", which aren't in the file. Send it without them.`,
  );
}
