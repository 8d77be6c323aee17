/** The part of the fold about an agent's pending result: how it begins, the work towards it, and its end. */
import type { EventHeader, Spend } from "./events.ts";
import { type Address, HOST } from "./paths.ts";
import {
  type Agent,
  isQuiet,
  lineageOf,
  newRun,
  noSpend,
  type PendingResult,
  type State,
  type UnreadMessage,
} from "./state.ts";
import { addUsage } from "./usage.ts";

const MESSAGING_TOOLS = ["send_message", "followup_task", "wait_agent", "list_agents"];

export function setToWork(state: State, agent: Agent, { type, seq, time }: EventHeader, asker: Address): void {
  if (!agent.pending) {
    if (type === "mail" && asker === HOST) beginRun(state);
    agent.pending = {
      seq,
      time,
      recipients: new Set(),
      answers: [],
      files: new Set(),
      calls: new Map(),
      nudges: 0,
      steps: 0,
      toolCalls: 0,
      rejections: 0,
    };
    state.busy.add(agent);
    countForOwner(state, agent, 1);
  }
  const { pending } = agent;
  if (pending.ending) pending.steps = 0;
  pending.ending = undefined;
  for (const recipient of [agent.spec.owner, asker]) {
    pending.recipients.add(recipient);
    state.pendingFor.set(recipient, (state.pendingFor.get(recipient) ?? new Set()).add(agent));
  }
}

/** Folds the events that matter only while the agent has a pending result. */
export function foldWork(state: State, agent: Agent, pending: PendingResult, event: EventHeader): void {
  if (event.type !== "mail") agent.lastActive = event.time;
  switch (event.type) {
    case "mail":
      if (event.rejects) pending.rejections++;
      if (event.discards) pending.answers = [];
      if (event.kind === "task") pending.onlyCompacts = false;
      break;
    case "compaction_asked":
      pending.onlyCompacts ||= event.idle;
      // Between runs a compaction gets a fresh budget. It begins no run, so the last run's workflow can still resume.
      if (event.idle && state.busy.size === 1 && agent.dependants === 0) Object.assign(state.run, noSpend());
      break;
    case "requested":
      agent.begun = true;
      pending.request = event.estimate;
      pending.requestUsd = event.usd;
      break;
    case "request_ended":
      pending.request = undefined;
      pending.fault = event.error;
      charge(state, agent, event);
      break;
    case "replied":
      pending.request = pending.fault = undefined;
      charge(state, agent, event);
      agent.lastReply = event.seq;
      pending.onlyCompacts = false;
      pending.steps++;
      agent.toolCalls += event.calls.length;
      pending.toolCalls += event.calls.length;
      for (const { id, tool } of event.calls) pending.calls.set(id, { tool });
      if (event.calls.length === 0) pending.answers.push(event.seq);
      else pending.nudges = 0;
      if (pending.isCut && event.calls.length === 0)
        pending.continuations = [...(pending.continuations ?? []), event.seq];
      pending.isCut = false;
      break;
    case "nudged":
      if (event.about !== "repeat") pending.nudges++;
      if (event.about === "written_call") dropLastAnswer(pending);
      pending.isCut = event.about === "cut";
      break;
    case "tool_started":
      if (!MESSAGING_TOOLS.includes(event.tool)) agent.lastWork = event.seq;
      pending.calls.set(event.call, { tool: event.tool, subject: event.subject });
      break;
    case "job_started": {
      const call = pending.calls.get(event.call);
      if (call) call.job = event.id;
      break;
    }
    case "tool_ran": {
      const call = pending.calls.get(event.call);
      if (call) call.hasRun = true;
      break;
    }
    case "tool_finished":
      pending.calls.delete(event.call);
      for (const file of event.files ?? []) if (file.changed) pending.files.add(file.path);
      break;
    case "turn_ended":
      pending.ending = { stop_reason: event.stop_reason, error: event.error };
      pending.nudges = 0;
      pending.isCut = false;
      break;
    case "agent_result":
      agent.pending = undefined;
      // A summary doesn't change how the work before it ended.
      if (!pending.onlyCompacts || event.stop_reason !== "done") {
        if (agent.parent && agent.lastResult) {
          agent.earlierResults ??= [];
          agent.earlierResults.push(agent.lastResult);
        }
        agent.lastResult = event.seq;
        agent.lastStop = event.stop_reason;
        if (!agent.parent) state.run.results.push(event.seq);
      }
      state.busy.delete(agent);
      countForOwner(state, agent, -1);
      for (const recipient of pending.recipients) removeFromGroup(state.pendingFor, recipient, agent);
      for (const to of event.to) addToMailbox(state, to, { seq: event.seq, kind: "result", from: agent.path });
      break;
  }
}

/** Drops all of its pieces. */
function dropLastAnswer({ answers, continuations }: PendingResult): void {
  answers.splice(answers.findLastIndex((seq) => !continuations?.includes(seq)));
}

/** Work that the host starts in a quiet tree begins a run; otherwise it joins one. */
export function beginRun(state: State): void {
  if (isQuiet(state)) state.run = newRun();
}

function countForOwner(state: State, agent: Agent, change: number): void {
  const owner = state.agents.get(agent.spec.owner);
  if (owner) owner.dependants += change;
}

function charge(state: State, agent: Agent, { usage, tokens = 0 }: Partial<Spend>): void {
  if (!usage) return;
  const spends = [state.run, agent.own];
  for (const { subtree, spec } of lineageOf(agent)) {
    const task = state.tasks.get(spec.owner);
    spends.push(subtree);
    if (task) spends.push(task.spend);
  }
  for (const spend of spends) {
    addUsage(spend.usage, usage);
    spend.tokens += tokens;
  }
}

export function addToMailbox(state: State, to: Address, message: UnreadMessage): void {
  state.mailboxes.set(to, (state.mailboxes.get(to) ?? new Map()).set(message.seq, message));
}

export function removeFromGroup<Item>(
  groups: Map<Address, { delete(item: Item): boolean; size: number }>,
  key: Address,
  item: Item,
) {
  const group = groups.get(key);
  if (group?.delete(item) && group.size === 0) groups.delete(key);
}
