import type { Key } from "ink";

/** A named key, such as `up` or `ctrl-c`, or else text to insert. */
export type Press = { key: string; text?: undefined } | { key?: undefined; text: string };

const NAMES = {
  upArrow: "up",
  downArrow: "down",
  leftArrow: "left",
  rightArrow: "right",
  pageUp: "pageup",
  pageDown: "pagedown",
  home: "home",
  end: "end",
  return: "enter",
  tab: "tab",
  backspace: "backspace",
  delete: "delete",
} as const satisfies Partial<Record<keyof Key, string>>;

export function pressesOf(input: string, key: Key): Press[] {
  if (key.escape) return [{ key: "escape" }];
  const name = Object.entries(NAMES).find(([flag]) => key[flag as keyof Key])?.[1];
  const modifier = key.ctrl ? "ctrl-" : key.meta ? "alt-" : name && key.shift ? "shift-" : "";
  if (name || modifier) return [{ key: modifier + (name ?? input) }];
  // Keys that came faster than they were read are one input.
  return (input.match(/\p{Cc}|\P{Cc}+/gu) ?? []).map((text) =>
    /\p{Cc}/u.test(text) ? { key: controlOf(text) } : { text },
  );
}

/** The wheel's turns in a terminal's mouse reports. */
export function turnsOf(reports: string): Press[] {
  const turns = reports.split("\x1b").filter((report) => /^\[<6[45];/.test(report));
  return turns.map((report) => ({ key: report.startsWith("[<64") ? "wheelup" : "wheeldown" }));
}

function controlOf(character: string): string {
  if (character === "\r") return "enter";
  return character === "\t" ? "tab" : `ctrl-${String.fromCharCode(character.charCodeAt(0) + 96)}`;
}
