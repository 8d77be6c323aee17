/** The one place where a result is made. */
import { addPiece, answersOf } from "../../core/answers.ts";
import type { EventSource } from "../../core/events.ts";
import { replyTextOf } from "../../core/model.ts";
import { HOST, isWithin } from "../../core/paths.ts";
import { type Changes, type Ending, OUTCOMES, type Result } from "../../core/result.ts";
import { type Agent, amended, type PendingResult } from "../../core/state.ts";
import { wake } from "../mail.ts";
import type { Tree } from "../tree.ts";

const RECENT_CALLS = 10;

export interface Findings extends Changes {
  /** Replaces the agent's answers: with the one that fitted the output schema, or with an extension's text. */
  text?: string;
  output?: unknown;
  /** The files that git saw change, by whatever means. */
  files?: string[];
}

interface ResultDetails extends Findings {
  /** Text that was still streaming. */
  unfinished?: string;
  /** The top of a subtree that is being stopped. Nothing in it is woken. */
  stopping?: string;
}

export function recordResult(tree: Tree, agent: Agent, ending: Ending, circumstances: ResultDetails = {}): void {
  const { pending, spec, path } = agent;
  if (!pending) return;
  const { text, output, unfinished, stopping, files = [], ...changes } = circumstances;
  const { journal, state } = tree;
  // The host reads the root's results from the run, and a task those of its agents from the journal.
  const to = [...pending.recipients].filter((each) => state.agents.has(each) || (each === HOST && agent.parent));
  const steering = pending.steering?.map((seq) => journal.event<"mail">(seq).body);
  if (agent.parent) tree.tasks.stopAllOf(agent);
  tree.record(path, {
    type: "agent_result",
    ...OUTCOMES[ending.stop_reason],
    ...ending,
    to,
    tool_calls: pending.toolCalls,
    tokens: agent.subtree.tokens,
    budget: spec.budget,
    duration_ms: tree.deps.clock.now() - pending.time,
    ...agent.resultFacts,
    ...changes,
    body: {
      text: text ?? resultTextOf(journal, agent, pending, ending, unfinished),
      output,
      steering,
      files: [...new Set([...pending.files, ...files])],
    },
  });
  for (const recipient of to) if (!stopping || !isWithin(recipient, stopping)) wake(tree, recipient);
}

export function resultAt({ journal, state }: Tree, seq: number): Result {
  const { type: _type, seq: _seq, time: _time, to: _to, agent, body, ...facts } = journal.event<"agent_result">(seq);
  return amended(state, seq, { path: agent, ...facts, ...body });
}

export function resultTextOf(
  journal: EventSource,
  agent: Agent,
  pending: PendingResult,
  { stop_reason }: Ending,
  unfinished?: string,
): string {
  const parts = stop_reason === "done" ? answersOf(journal, pending) : workSoFar(journal, agent, pending, unfinished);
  return parts.join("\n\n");
}

/** With no final answer to show, all that it said and the last things that it did. */
export function workSoFar(journal: EventSource, agent: Agent, pending: PendingResult, unfinished = ""): string[] {
  const said: string[] = [];
  let did: string[] = [];
  for (const event of journal.eventsOf(agent.path, { from: pending.seq })) {
    if (event.type === "replied") addPiece(said, pending, event);
    if (event.type === "replied" && event.calls.length === 0 && replyTextOf(event.body)) did = [];
    if (event.type === "mail" && event.discards) said.length = 0;
    if (event.type === "tool_started") did.push(`${event.tool} ${event.subject}`.trimEnd());
  }
  const calls = did.length > 0 ? `Last tool calls: ${did.slice(-RECENT_CALLS).join("; ")}` : "";
  return [...said.map((text) => text.trim()), unfinished, calls].filter(Boolean);
}
