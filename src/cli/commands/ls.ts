import { listSessions } from "../../client/list.ts";
import { brief, table } from "../../core/text.ts";
import { ageOf, spendOf } from "../../display/figures.ts";
import { type SessionRow, sessionDisplayStatus } from "../../display/session.ts";
import { shortPath } from "../../display/terminal.ts";
import { print, tell } from "../output.ts";

export function ls({ json }: { json?: boolean }): void {
  const rows = [...listSessions().rows];
  if (json) print(JSON.stringify(rows));
  else if (rows.length === 0) tell("There are no sessions yet. `covey run` starts one.");
  else print(table([["SESSION", "STATUS", "AGE", "SPEND", "WORKSPACE", "PROMPT"], ...rows.map(cellsOf)]).join("\n"));
}

function cellsOf(row: SessionRow): string[] {
  const { id, updated, usage, cwd = "", prompt = "", error } = row;
  const last = error ? `\`covey show ${id}\` says why` : brief(prompt, 50);
  return [id, sessionDisplayStatus(row), ageOf(updated), usage ? spendOf(usage) : "", brief(shortPath(cwd), 200), last];
}
