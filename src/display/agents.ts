/** What displays say about an agent. */
import type { AgentSpec } from "../core/events.ts";
import { ROOT } from "../core/paths.ts";
import { type Agent, activityOf, lineageOf, type State, subtreeOf } from "../core/state.ts";
import { brief } from "../core/text.ts";
import { agentDisplayStatus } from "./status.ts";

/** Activities that add nothing to the status. */
const IMPLIED = ["suspended", "queued", "done", "idle", "error", "interrupted", "stopped"];

/** All agents, each before its children. */
export function agentsOf(state: State): Agent[] {
  const root = state.agents.get(ROOT);
  return root ? [...subtreeOf(root)] : [];
}

/** The last part of its path. */
export function nameOf({ path, parent }: Agent): string {
  return parent ? path.slice(parent.path.length + 1) : path;
}

/** The lines that join its row to its parent's, in a tree with one row for each agent. */
export function treeLinesOf(agent: Agent, isLast = (each: Agent) => each === each.parent?.children.at(-1)): string {
  const [, ...line] = lineageOf(agent).reverse();
  return line.map((each) => (each === agent ? (isLast(each) ? "└ " : "├ ") : isLast(each) ? "  " : "│ ")).join("");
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

/** Its activity as people should read it: a retry shows its cause, and `wait_agent` reads as waiting. */
export function doingOf(agent: Agent, state: State): string {
  const activity = activityOf(agent, state);
  if (activity === "thinking" && agent.pending?.fault) return `retrying: ${brief(agent.pending.fault, 200)}`;
  return activity.replace(/^wait_agent$/, "waiting for results").replace(/^wait_agent/, "waiting for");
}

/** Its status in the words of Covey's own displays, with what it is doing or why it ended where that says more. */
export function conditionOf(agent: Agent, state: State): string {
  const status = agentDisplayStatus(agent, state);
  const doing = doingOf(agent, state).replace("waiting for approval: ", "");
  return IMPLIED.includes(doing) ? status : `${status} (${brief(doing)})`;
}

export function approvalTitle({ agent, tool }: { agent: string; tool: string }): string {
  return `${agent} asks to use ${tool}`;
}

export function stopPrompt(path: string): string {
  return path === ROOT ? "Stop every agent and task?" : `Stop ${path} and all below it?`;
}
