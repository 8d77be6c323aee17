/** How things look in a terminal. Unlike the rest of this folder, it needs Node. */
import { styleText } from "node:util";
import { inert } from "../core/text.ts";
import { type DisplayStatus, LOOKS } from "./status.ts";

export type Style = Extract<Parameters<typeof styleText>[0], string>;

const TONE_STYLES = { idle: "dim", running: "cyan", good: "green", warn: "yellow", bad: "red", off: "dim" } as const;
export const SIGN_STYLES = { "+": "green", "-": "red", " ": "dim" } as const;

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

/** Inert text, in colour where the stream has it. */
export function paint(text: string, style?: Style | Style[], stream: NodeJS.WriteStream = process.stderr): string {
  return style ? styleText(style, inert(text), { stream }) : inert(text);
}

export function styleOf(status: DisplayStatus): Style {
  return TONE_STYLES[LOOKS[status].tone];
}

export function spinnerFrame(): string {
  return SPINNER.charAt(Math.floor(Date.now() / 100) % SPINNER.length);
}

/** With `~` for the user's home. */
export function shortPath(path: string): string {
  const { HOME } = process.env;
  return HOME && `${path}/`.startsWith(`${HOME}/`) ? `~${path.slice(HOME.length)}` : path;
}
