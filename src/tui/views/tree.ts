/** The agents and the work in the background, one row each. */
import stringWidth from "string-width";
import {
  type Agent,
  lineageOf,
  openApprovals,
  remarkOf,
  type State,
  type Task,
  type WorkflowState,
  workflowsOf,
} from "../../client/state.ts";
import { agentsOf, doingOf, nameOf, placeOf, treeLinesOf } from "../../display/agents.ts";
import { durationOf, shortCount, tokensOf } from "../../display/figures.ts";
import { agentDisplayStatus, type DisplayStatus, taskDisplayStatus } from "../../display/status.ts";
import { type Style, styleOf } from "../../display/terminal.ts";
import { brief, counted } from "../../display/text.ts";
import type { Reader } from "../reader.ts";
import { around, bar, dim, glyphOf, rule, sized, spread, tint } from "./text.ts";

const MOST_TASKS = 3;
/** The columns of a row that its marks and figures take. */
const MARGINS = 20;
const THEN = " → ";

export interface TreeLook {
  width: number;
  height: number;
  shown: string;
  /** The user is in the tree, and can reach every agent. Otherwise only the most relevant are shown. */
  focused: boolean;
  /** Agents that ended before this time are hidden, unless the user is in the tree. */
  since: number;
}

export function treeRows(state: State, reader: Reader, look: TreeLook): string[] {
  const { width, height, shown, focused } = look;
  const all = agentsOf(state);
  const tasks = [...state.runningTasks].slice(-Math.min(MOST_TASKS, Math.floor(height / 3) || 1));
  const room = height - 1 - tasks.length;
  if (room < 1 || (all.length < 2 && tasks.length === 0)) return [];
  const at = all.findIndex(({ path }) => path === shown);
  const agents = focused ? around(all, at, room) : mostRelevant(all, state, look, room);
  const names = agents.map((agent) => labelOf(agent, agents, agent.path === shown && agent.parent !== undefined));
  const nameWidth = Math.min(Math.floor(width * 0.4), Math.max(12, ...names.map((name) => stringWidth(name))));
  const rows = agents.map((agent, index) => {
    const isShown = agent.path === shown && (focused || agent.parent !== undefined);
    const name = sized(names[index] ?? "", nameWidth);
    const status = agentDisplayStatus(agent, state);
    const doing = remarkOn(agent, status, state, reader, width - nameWidth - MARGINS);
    const time =
      !agent.pending && agent.lastResult ? durationOf(reader.result(agent.lastResult).ms) : timeOf(agent, state);
    const figures = `${shortCount(tokensOf(agent.own.usage)).padStart(5)} ${time.padStart(7)}`;
    return spread(
      `${isShown ? tint("❯", "cyan") : " "} ${glyphOf(status)} ${name}  ${doing}`,
      dim(` ${figures}`),
      width,
    );
  });
  const count =
    agents.length > 0 && agents.length < all.length
      ? `${agents.length} of ${all.length} agents`
      : counted(all.length, "agent");
  const keys = focused ? " · ↑↓ read · Enter message · i interrupt · x stop · Esc back" : " · Tab to select";
  const title = all.length > 1 ? tint(count, focused ? "cyan" : "dim") + dim(keys) : dim("In the background");
  return [rule(width, title), ...rows, ...tasks.map((task) => taskRow(task, state, reader, width))];
}

export function taskRow(task: Task, state: State, reader: Reader, width: number): string {
  const { id, description, owner, started, ended, pausedMs, status, activity } = task;
  const workflow = workflowsOf(state).get(id);
  // A workflow's progress bar already shows its activity.
  const latest = status === "running" && !workflow && (activity ?? reader.tail(id, 1)[0]);
  const doing = latest ? dim(` ${brief(latest, width)}`) : "";
  const [done, total] = workflow ? progressOf(workflow) : [];
  const progress = total ? `${bar(done ?? 0, total, 12)} ${done}/${total} ` : "";
  const time = durationOf((ended ?? (state.suspended ? state.activeUntil : Date.now())) - started - pausedMs);
  const left = `  ${glyphOf(taskDisplayStatus(task, state))} ${dim(id)} ${progress}${tint(brief(description, latest ? Math.ceil(width / 3) : width))}${doing}`;
  return spread(left, dim(` ${owner} ${time.padStart(7)}`), width);
}

/** A workflow's progress, as the last node to end reported it. Until then, the total counts the started nodes. */
export function progressOf({ nodes }: WorkflowState): [ended: number, total: number] {
  let [seq, progress]: [number, [number, number]] = [0, [0, nodes.size]];
  for (const event of nodes.values()) {
    if (event.type === "node_ended" && event.progress && event.seq > seq) [seq, progress] = [event.seq, event.progress];
  }
  return progress;
}

/** How long its present job has taken since it began or was resumed. */
export function timeOf({ pending }: Agent, state: State): string {
  return pending && !state.suspended ? durationOf(Date.now() - Math.max(pending.time, state.resumedAt)) : "";
}

function labelOf(agent: Agent, listed: Agent[], isBold: boolean): string {
  const twig = treeLinesOf(agent, (each) => listed.findLast(({ parent }) => parent === each.parent) === each);
  const styles = [agent.spec.teammate?.colour, isBold && "bold"].filter(Boolean) as Style[];
  const place = placeOf(agent.spec);
  return dim(twig) + tint(nameOf(agent), ...styles) + dim(place && ` (${place})`);
}

/** What it is doing, or last said. */
function remarkOn(agent: Agent, status: DisplayStatus, state: State, reader: Reader, room: number): string {
  const doing = brief(doingOf(agent, state), 200);
  const words = reader.lastWords(agent);
  if (status === "needs approval") return tint(doing, styleOf(status));
  if (status === "running") return words ? dim(words) : tint(doing);
  if (agent.pending) return dim(doing);
  const said = afterReport(reader.report(agent), words, room);
  const text = [status !== "completed" && doing, remarkOf(agent), said].filter(Boolean).join(": ");
  return tint(text, status === "errored" ? "red" : "dim");
}

/** The latest words keep a share of the room, however long the report is. */
function afterReport(report: string, words: string, room: number): string {
  if (!report || report === words) return words;
  const share = Math.max(room - words.length - THEN.length, Math.ceil(room * 0.6), 1);
  return [brief(report, share), words].filter(Boolean).join(THEN);
}

/** The agents that matter most and fit in `room` rows, with their ancestors, in the tree's order. */
function mostRelevant(all: Agent[], state: State, { shown, since }: TreeLook, room: number): Agent[] {
  const current = all.filter(({ path, pending, lastActive }) => pending || lastActive >= since || path === shown);
  if (!current.some(({ parent }) => parent)) return [];
  const asking = new Set(openApprovals(state).map(({ agent }) => agent));
  const rank = ({ path, pending, begun, lastActive }: Agent) => {
    if (path === shown || asking.has(path)) return path === shown ? 4 : 3;
    // Among those that have ended, the latest.
    return pending ? 1 + Number(begun) : -1 / lastActive;
  };
  const picked = new Set<Agent>();
  for (const agent of current.toSorted((a, b) => rank(b) - rank(a))) {
    for (const each of lineageOf(agent).reverse()) if (picked.size < room) picked.add(each);
    if (picked.size === room) break;
  }
  return all.filter((agent) => picked.has(agent));
}
