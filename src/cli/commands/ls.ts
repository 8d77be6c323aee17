import { messageOf } from "../../core/errors.ts";
import { ROOT } from "../../core/paths.ts";
import { brief } from "../../core/text.ts";
import type { Usage } from "../../core/usage.ts";
import { readSession, type StoredSession, sessionFolders } from "../../session/stored.ts";
import { durationOf, sessionStatusOf, spendOf, table } from "../format.ts";
import { print, tell } from "../output.ts";

interface Row {
  id: string;
  status: string;
  live?: boolean;
  updated?: string;
  agents?: number;
  usage?: Usage;
  cwd?: string;
  prompt?: string;
  error?: string;
}

export function ls({ json }: { json?: boolean }): void {
  const rows = sessionFolders().map((folder): Row => {
    try {
      using session = readSession(folder);
      return rowOf(session);
    } catch (error) {
      return { id: folder.id, status: "unreadable", error: messageOf(error) };
    }
  });
  if (json) print(JSON.stringify(rows));
  else if (rows.length === 0) tell("There are no sessions yet. `covey run` starts one.");
  else print(table([["SESSION", "STATUS", "AGE", "SPEND", "WORKSPACE", "PROMPT"], ...rows.map(cellsOf)]).join("\n"));
}

function rowOf({ id, live, state, journal }: StoredSession): Row {
  const start = journal.heads().find(({ type }) => type === "mail" || type === "task_started");
  const first = start && journal.event<"mail" | "task_started">(start.seq);
  return {
    id,
    status: sessionStatusOf(state),
    live,
    updated: state.seq ? new Date(journal.event(state.seq).time).toISOString() : undefined,
    agents: state.agents.size,
    usage: state.agents.get(ROOT)?.subtree.usage,
    cwd: state.opened?.cwd,
    prompt: first && brief(first.type === "mail" ? first.body : first.description, 200),
  };
}

function cellsOf({ id, status, updated, usage, cwd = "", prompt = "", error }: Row): string[] {
  const age = updated ? durationOf(Date.now() - Date.parse(updated)).replace(/\.\d/, "") : "";
  const { HOME } = process.env;
  const workspace = HOME && `${cwd}/`.startsWith(`${HOME}/`) ? `~${cwd.slice(HOME.length)}` : cwd;
  const last = error ? `\`covey show ${id}\` says why` : brief(prompt, 50);
  return [id, status, age, usage ? spendOf(usage) : "", brief(workspace, 200), last];
}
