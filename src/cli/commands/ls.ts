import { brief } from "../../core/text.ts";
import { sessionFolders } from "../../session/stored.ts";
import { spendOf, table } from "../format.ts";
import { print, tell } from "../output.ts";
import { ageOf, describeSession, type Row, shortPath } from "../sessions.ts";

export function ls({ json }: { json?: boolean }): void {
  const rows = sessionFolders().map(describeSession);
  if (json) print(JSON.stringify(rows));
  else if (rows.length === 0) tell("There are no sessions yet. `covey run` starts one.");
  else print(table([["SESSION", "STATUS", "AGE", "SPEND", "WORKSPACE", "PROMPT"], ...rows.map(cellsOf)]).join("\n"));
}

function cellsOf(row: Row): string[] {
  const { id, status, usage, cwd = "", prompt = "", error } = row;
  const last = error ? `\`covey show ${id}\` says why` : brief(prompt, 50);
  return [id, status, ageOf(row), usage ? spendOf(usage) : "", brief(shortPath(cwd), 200), last];
}
