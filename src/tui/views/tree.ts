/** The agents and the work in the background, one row each. */
import { posix } from "node:path";
import stringWidth from "string-width";
import {
  compact,
  counted,
  doingOf,
  durationOf,
  isAsking,
  placeOf,
  STATUS_STYLES,
  spinnerFrame,
  TASK_STATUSES,
  tokensOf,
} from "../../cli/format.ts";
import { ROOT } from "../../core/paths.ts";
import type { Status } from "../../core/result.ts";
import { type Agent, lineOf, type State, statusOf, subtreeOf, type Task } from "../../core/state.ts";
import { brief } from "../../core/text.ts";
import type { Reader } from "../reader.ts";
import { around, bar, dim, rule, sized, spread, type Tone, tint } from "./text.ts";
import { progressOf } from "./workflow.ts";

const MOST_TASKS = 3;

const GLYPHS: Record<Status, string> = {
  pending_init: "○",
  running: "●",
  completed: "✓",
  interrupted: "‖",
  errored: "✗",
  shutdown: "■",
};

export interface TreeLook {
  width: number;
  height: number;
  shown: string;
  /** Every agent can be reached. Otherwise those that matter most are picked. */
  focused: boolean;
  /** Those that ended before this time are not picked. */
  since: number;
}

export function spinner(): string {
  return tint(spinnerFrame(), "cyan");
}

export function glyphOf(status: Status): string {
  return tint(GLYPHS[status], STATUS_STYLES[status] as Tone);
}

/** Parents first. */
export function agentsOf(state: State): Agent[] {
  const root = state.agents.get(ROOT);
  return root ? [...subtreeOf(root)] : [];
}

export function treeRows(state: State, reader: Reader, look: TreeLook): string[] {
  const { width, height, shown, focused } = look;
  const all = agentsOf(state);
  const tasks = [...state.runningTasks].slice(-Math.min(MOST_TASKS, Math.floor(height / 3) || 1));
  const room = height - 1 - tasks.length;
  if (room < 1 || (all.length < 2 && tasks.length === 0)) return [];
  const at = all.findIndex(({ path }) => path === shown);
  const agents = focused ? around(all, at, room) : foremost(all, state, look, room);
  const names = agents.map((agent) => nameOf(agent, agents, agent.path === shown && agent.parent !== undefined));
  const nameWidth = Math.min(Math.floor(width * 0.4), Math.max(12, ...names.map((name) => stringWidth(name))));
  const rows = agents.map((agent, index) => {
    const isShown = agent.path === shown && (focused || agent.parent !== undefined);
    const name = sized(names[index] ?? "", nameWidth);
    const [glyph, doing] = conditionOf(agent, state, reader);
    const time =
      !agent.debt && agent.lastResult ? durationOf(reader.result(agent.lastResult).ms) : timeOf(agent, state);
    const figures = `${compact(tokensOf(agent.own.usage)).padStart(5)} ${time.padStart(5)}`;
    return spread(`${isShown ? tint("❯", "cyan") : " "} ${glyph} ${name}  ${doing}`, dim(` ${figures}`), width);
  });
  const count =
    agents.length > 0 && agents.length < all.length
      ? `${agents.length} of ${all.length} agents`
      : counted(all.length, "agent");
  const keys = focused ? " · ↑↓ read · Enter message · i interrupt · x stop · Esc back" : " · Tab to select";
  const title = all.length > 1 ? tint(count, focused ? "cyan" : "dim") + dim(keys) : dim("In the background");
  return [rule(width, title), ...rows, ...tasks.map((task) => taskRow(task, state, width))];
}

export function taskRow(task: Task, state: State, width: number): string {
  const { id, description, owner, started, ended, pausedMs, status, activity } = task;
  const workflow = state.workflows.get(id);
  // A workflow's bar says the same.
  const doing = status === "running" && activity && !workflow ? dim(` ${brief(activity, width)}`) : "";
  const [done, total] = workflow ? progressOf(workflow) : [];
  const progress = total ? `${bar(done ?? 0, total, 12)} ${done}/${total} ` : "";
  const glyph =
    status !== "running" ? glyphOf(TASK_STATUSES[status]) : state.suspended ? glyphOf("interrupted") : spinner();
  const time = durationOf((ended ?? (state.suspended ? state.activeUntil : Date.now())) - started - pausedMs).padStart(
    5,
  );
  return spread(
    `  ${glyph} ${dim(id)} ${progress}${tint(brief(description, width))}${doing}`,
    dim(` ${owner} ${time}`),
    width,
  );
}

/** How long its present job has taken since it began or was resumed. */
export function timeOf({ debt }: Agent, state: State): string {
  return debt && !state.suspended ? durationOf(Date.now() - Math.max(debt.time, state.resumedAt)) : "";
}

/** The last part of its path, on a twig from its parent. */
function nameOf(agent: Agent, listed: Agent[], isBold: boolean): string {
  const hasNext = (each: Agent) => listed.findLast(({ parent }) => parent === each.parent) !== each;
  const [, ...line] = lineOf(agent).reverse();
  const twigs = line.map((each) => (each === agent ? (hasNext(each) ? "├ " : "└ ") : hasNext(each) ? "│ " : "  "));
  const tones = [agent.spec.teammate?.colour, isBold && "bold"].filter(Boolean) as Tone[];
  const place = placeOf(agent.spec);
  return (
    dim(twigs.join("")) +
    tint(agent.parent ? posix.basename(agent.path) : agent.path, ...tones) +
    dim(place && ` (${place})`)
  );
}

function conditionOf(agent: Agent, state: State, reader: Reader): [glyph: string, text: string] {
  const status = statusOf(agent, state);
  const activity = doingOf(agent, state);
  const words = reader.lastWords(agent);
  if (isAsking(agent, state)) return [tint("?", "yellow", "bold"), tint(brief(activity, 200), "yellow")];
  if (status === "running" && activity !== "queued") return [spinner(), words ? dim(words) : tint(activity)];
  if (agent.debt) return [glyphOf(state.suspended ? status : "pending_init"), dim(activity)];
  const text = activity === "done" ? words : [activity, words].filter(Boolean).join(": ");
  return [glyphOf(status), tint(text, status === "errored" ? "red" : "dim")];
}

/** With their ancestors, in the tree's order. */
function foremost(all: Agent[], state: State, { shown, since }: TreeLook, room: number): Agent[] {
  const current = all.filter(({ path, debt, lastActive }) => debt || lastActive >= since || path === shown);
  if (!current.some(({ parent }) => parent)) return [];
  const asking = new Set(state.approvals.values().flatMap(({ agent, decision }) => (decision ? [] : [agent])));
  const rank = ({ path, debt, begun, lastActive }: Agent) => {
    if (path === shown || asking.has(path)) return path === shown ? 4 : 3;
    // Among those that have ended, the latest.
    return debt ? 1 + Number(begun) : -1 / lastActive;
  };
  const picked = new Set<Agent>();
  for (const agent of current.toSorted((a, b) => rank(b) - rank(a))) {
    for (const each of lineOf(agent).reverse()) if (picked.size < room) picked.add(each);
    if (picked.size === room) break;
  }
  return all.filter((agent) => picked.has(agent));
}
