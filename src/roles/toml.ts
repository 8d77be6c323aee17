import { parse } from "smol-toml";
import type { ParsedFile } from "./keys.ts";

/** Throws an error with a `line` where the text isn't TOML. */
export function parseToml(text: string): ParsedFile {
  const lines = new Map<string, number>();
  const unreadable = [];
  let table: string | undefined;
  const withoutProse = text.replace(/("""|''')[\s\S]*?\1/g, (prose) => prose.replace(/[^\n]/g, ""));
  for (const [index, line] of withoutProse.split("\n").entries()) {
    const [, bracket, key] = /^(\[*)["' ]*([\w-]+)["' ]*[=.\]]/.exec(line.trim()) ?? [];
    if (!key) continue;
    if (bracket) table = key;
    if ((bracket || !table) && !lines.has(key)) lines.set(key, index + 1);
    if (table && (key === "sandbox_mode" || key === "approval_policy")) {
      unreadable.push({
        line: index + 1,
        message: `"${key}" is inside the table "${table}". Move it above all tables.`,
      });
    }
  }
  const fields = Object.entries(parse(text)).map(([key, value]) => ({ key, line: lines.get(key) ?? 1, value }));
  return { fields, body: "", unreadable };
}
