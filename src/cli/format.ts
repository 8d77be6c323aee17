/** Numbers, statuses and tables as people read them. */
import type { AgentSpec } from "../core/events.ts";
import { ROOT } from "../core/paths.ts";
import type { Status } from "../core/result.ts";
import { type Agent, activityOf, isQuiet, type State, statusOf } from "../core/state.ts";
import { brief } from "../core/text.ts";
import type { Usage } from "../core/usage.ts";
import type { Style } from "./output.ts";

export const STATUS_STYLES: Record<Status, Style> = {
  pending_init: "dim",
  running: "cyan",
  completed: "green",
  interrupted: "yellow",
  errored: "red",
  shutdown: "dim",
};

export const SIGN_STYLES = { "+": "green", "-": "red", " ": "dim" } as const;

export const TASK_STATUSES = {
  running: "running",
  completed: "completed",
  failed: "errored",
  killed: "shutdown",
} as const;

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Not `Intl`, whose first use takes longer than a whole redraw. */
export function compact(count: number): string {
  if (count < 1000) return String(count);
  return count < 999_950 ? `${(count / 1e3).toFixed(1)}k` : `${(count / 1e6).toFixed(1)}M`;
}

export function tokensOf(usage: Usage): number {
  return usage.input_tokens + usage.output_tokens;
}

export function priceOf({ usd }: Usage): string {
  return usd === undefined ? "–" : `$${usd.toFixed(usd < 0.1 ? 4 : 2)}`;
}

/** All tokens in and out, and the price where it is known. */
export function spendOf(usage: Usage): string {
  const price = usage.usd === undefined ? "" : `, ${priceOf(usage)}`;
  return `${usage.estimated ? "~" : ""}${compact(tokensOf(usage))} tokens${price}`;
}

export function usageOf(usage: Usage): string {
  const cached = usage.cached_input_tokens ? ` (${compact(usage.cached_input_tokens)} cached)` : "";
  return `${counted(usage.requests, "request")}, ${spendOf(usage).replace("tokens", `tokens${cached}`)}`;
}

export function durationOf(ms: number): string {
  const seconds = Math.max(0, ms) / 1000;
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 86_400 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

export function roughly(ms: number): string {
  return durationOf(ms).replace(/\.\d/, "");
}

export function spinnerFrame(): string {
  return SPINNER.charAt(Math.floor(Date.now() / 100) % SPINNER.length);
}

/** Where its turns run, unless that is Covey's own loop in the session's process. */
export function placeOf({ runner, remote }: AgentSpec): string {
  return [runner && `on ${brief(runner, 24)}`, remote && "remote"].filter(Boolean).join(", ");
}

/** What sets an agent apart from a plain child. */
export function traitsOf(spec: AgentSpec): string[] {
  const { role, teammate, fork, worktree } = spec;
  const traits = [teammate && "teammate", role !== "default" && role, fork && "fork", worktree && "worktree"];
  return [...traits, placeOf(spec)].flatMap((trait) => trait || []);
}

/** Its activity for people, who should see a retry, and need no name of a tool that only waits. */
export function doingOf(agent: Agent, state: State): string {
  const activity = activityOf(agent, state);
  if (activity === "thinking" && agent.debt?.fault) return `retrying: ${brief(agent.debt.fault, 200)}`;
  return activity.replace(/^wait_agent$/, "waiting for results").replace(/^wait_agent/, "waiting for");
}

export function isAsking(agent: Agent, state: State): boolean {
  return activityOf(agent, state).startsWith("waiting for approval");
}

/** Its status, and what it does or why it ended where that says more. */
export function conditionOf(agent: Agent, state: State): string {
  const activity = doingOf(agent, state);
  const isImplied = ["suspended", "done", "idle", "error", "interrupted", "stopped"].includes(activity);
  return isImplied ? statusOf(agent, state) : `${statusOf(agent, state)} (${brief(activity)})`;
}

/** How the whole session stands. */
export function sessionStatusOf(state: State): Status {
  if (!isQuiet(state)) return state.suspended ? "interrupted" : "running";
  const root = state.agents.get(ROOT);
  if (root?.lastStop) return statusOf(root, state);
  // A workflow's run never wakes the root.
  const task = [...state.tasks.values()].at(-1);
  return task ? TASK_STATUSES[task.status] : "pending_init";
}

export function table(rows: string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, cell.length);
  return rows.map((row) =>
    row
      .map((cell, at) => cell.padEnd(widths[at] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

export function indent(text: string, prefix = "  "): string {
  return prefix + text.trimEnd().replaceAll("\n", `\n${prefix}`);
}
