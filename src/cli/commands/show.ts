import { promptOf, toolNamesOf } from "../../core/agent-config.ts";
import { ROOT } from "../../core/paths.ts";
import { amended, isQuiet, remarkOf } from "../../core/state.ts";
import { brief, table } from "../../core/text.ts";
import { nameOf, placeOf, treeLinesOf } from "../../display/agents.ts";
import { shortCount, spendOf, usageOf } from "../../display/figures.ts";
import { howToResume, sessionDisplayStatus, sessionStatusOf } from "../../display/session.ts";
import { markdownOf } from "../../extensions/memory/facts.ts";
import { recall } from "../../extensions/memory/recall.ts";
import { secretFilter } from "../../extensions/memory/secrets.ts";
import { type Agent, agentsOf, conditionOf, readSession, type StoredSession } from "../../index.ts";
import { findAgent } from "../../tree/registry.ts";
import { print, printEach } from "../output.ts";
import { transcriptOf } from "../transcript.ts";

export async function show(name: string, path: string | undefined, { memory }: { memory?: boolean }): Promise<void> {
  using session = readSession(name);
  if (memory) return print(await memoryOf(session, path));
  await printEach(path === undefined ? treeOf(session) : portraitOf(session, findAgent(session.state, path)));
}

async function memoryOf({ journal, state }: StoredSession, path?: string): Promise<string> {
  const facts = recall(path === undefined ? journal.events() : journal.eventsOf(findAgent(state, path).path));
  return markdownOf(facts.filter(await secretFilter(facts))) || "Nothing to remember.";
}

function* treeOf(session: StoredSession): Generator<string> {
  const { id, state, live } = session;
  const root = findAgent(state, ROOT);
  yield* table([
    ["Session", id],
    ["Status", sessionDisplayStatus(sessionStatusOf(state)) + (live ? ", open in another process" : "")],
    ...(state.suspended && !isQuiet(state) ? [["", `${state.suspended.message} ${howToResume(id, root.spec)}`]] : []),
    ["Workspace", state.opened?.cwd ?? ""],
    ["Model", root.spec.model],
    ["Spend", usageOf(root.subtree.usage)],
  ]);
  yield "";
  yield* table([["AGENT", "ROLE", "STATUS", "OWN SPEND"], ...agentsOf(state).map((agent) => rowOf(session, agent))]);
  for (const task of state.runningTasks) yield `Task ${task.id} of ${task.owner}: ${brief(task.description)}`;
  yield `\n\`covey show ${id} PATH\` prints an agent's transcript.`;
}

function rowOf(session: StoredSession, agent: Agent): string[] {
  const { spec, own } = agent;
  const role = [spec.role, placeOf(spec)].filter(Boolean).join(", ");
  const condition = conditionOf(agent, session.state);
  return [treeLinesOf(agent) + nameOf(agent), role, condition, spendOf(own.usage), remarkOn(session, agent)];
}

/** Where its work is, and why it failed. */
function remarkOn({ journal, state }: StoredSession, agent: Agent): string {
  const { lastResult, pending } = agent;
  if (lastResult === undefined || pending) return "";
  const { error } = amended(state, lastResult, journal.event<"agent_result">(lastResult));
  return [remarkOf(agent), error && brief(error)].filter(Boolean).join("; ");
}

function* portraitOf(session: StoredSession, agent: Agent): Generator<string> {
  const { path, spec, own, subtree, children } = agent;
  const prompt = promptOf(session.journal, spec);
  const facts = {
    Agent: `${path} (${spec.id})`,
    Status: conditionOf(agent, session.state),
    Role: spec.role,
    Runs: placeOf(spec),
    Model: spec.reasoning ? `${spec.model}, ${spec.reasoning} effort` : spec.model,
    Tools: toolNamesOf(spec, prompt).join(", ") || (spec.runner && !spec.tools ? "its own" : "none"),
    Worktree: spec.worktree?.folder,
    Work: remarkOf(agent),
    Spend: usageOf(own.usage),
    Subtree: children.length > 0 && usageOf(subtree.usage),
    Budget: spec.budget !== undefined && `${shortCount(subtree.tokens)} of ${shortCount(spec.budget)} tokens used`,
  };
  yield* table(Object.entries(facts).flatMap(([name, fact]) => (fact ? [[name, fact]] : [])));
  yield* transcriptOf(session, agent, prompt.system);
}
