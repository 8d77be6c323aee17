/** The one function that turns events into state, for the runtime, recovery and every UI alike. */
import { foldApprovals } from "./approvals.ts";
import type { Head, Spend } from "./events.ts";
import { type Address, HOST, parentOf } from "./paths.ts";
import { foldRemote } from "./remote.ts";
import {
  type Agent,
  callKey,
  chatterOf,
  type Debt,
  isQuiet,
  type Letter,
  lineOf,
  newRun,
  noSpend,
  type State,
  type Task,
} from "./state.ts";
import { foldTeam } from "./team.ts";
import { addUsage } from "./usage.ts";
import { foldWorkflow } from "./workflow.ts";

const TALK = ["send_message", "followup_task", "wait_agent", "list_agents"];

/** JSON leaves out what a new persona doesn't set, and the old one's must not show through. */
const UNSET = {
  reasoning: undefined,
  permissions: undefined,
  max_steps: undefined,
  reviewer: undefined,
  server_tools: undefined,
};

export function fold(state: State, event: Head): void {
  state.seq = event.seq;
  foldTree(state, event);
  foldApprovals(state, event);
  foldRemote(state, event);
  foldTeam(state, event);
  foldWorkflow(state, event);
  if (!state.suspended) state.activeUntil = event.time;
}

function foldTree(state: State, event: Head): void {
  switch (event.type) {
    case "opened":
      state.opened = event;
      return;
    case "suspended":
      state.suspended = { reason: event.reason, message: event.message };
      return;
    case "resumed":
      for (const each of [...state.busy, ...state.runningTasks]) each.pausedMs += event.time - state.activeUntil;
      state.suspended = undefined;
      state.resumedAt = event.time;
      return;
    case "prompt_stored":
      state.prompts.set(event.hash, event.seq);
      return;
    case "spawned":
      addAgent(state, event);
      return;
    case "item_created":
    case "item_updated":
      if (event.agent === HOST) beginRun(state);
      return;
    case "delivered":
      for (const seq of event.mail) remove(state.mailboxes, event.agent, seq);
      return;
    // Waiting for a person is no activity of the agent's.
    case "approval_requested":
    case "approval_decided":
      return;
  }
  const agent = state.agents.get(event.agent);
  if (!agent) return;
  foldLife(state, agent, event);
  if (agent.debt) foldWork(state, agent, agent.debt, event);
}

/** What can happen to an agent whether or not it is at work. */
function foldLife(state: State, agent: Agent, event: Head): void {
  switch (event.type) {
    case "epoch":
      if (event.persona) agent.spec = { ...agent.spec, ...UNSET, ...event.persona };
      agent.lastEpoch = event.seq;
      if (!event.handoff) break;
      agent.handedOff = true;
      // A fork's list was a choice from its old role's.
      agent.spec = { ...agent.spec, tools: undefined };
      break;
    case "mail":
      agent.lastMail = event.seq;
      post(state, agent.path, { seq: event.seq, kind: event.kind, from: event.from });
      if (event.budget !== undefined) agent.spec = { ...agent.spec, budget: event.budget };
      if (event.kind !== "task") break;
      noteAsker(state, agent, event);
      setToWork(state, agent, event, event.from);
      break;
    case "woken":
      setToWork(state, agent, event, agent.spec.owner);
      break;
    case "runner_session":
      agent.runnerSession = event.id;
      break;
    case "stopped":
      agent.lastStop = "stopped";
      break;
    case "task_started": {
      const { id, kind, description, call, service, silent, budget, time } = event;
      const facts = { id, kind, description, call, service, silent, budget };
      const task: Task = {
        ...facts,
        owner: agent.path,
        started: time,
        status: "running",
        pausedMs: 0,
        spend: noSpend(),
      };
      if (!service) beginRun(state);
      state.tasks.set(id, task);
      state.runningTasks.add(task);
      if (!service) agent.dependants++;
      break;
    }
    case "task_progress": {
      const task = state.tasks.get(event.id);
      if (task) task.activity = event.activity;
      break;
    }
    case "task_ended": {
      const task = state.tasks.get(event.id);
      if (!task) break;
      task.status = event.status;
      task.ended = event.time;
      state.runningTasks.delete(task);
      if (!task.service) agent.dependants--;
      if (!event.silent) post(state, agent.path, { seq: event.seq, kind: "result", from: task.id });
      break;
    }
  }
}

/** What happens only while an agent owes a result. */
function foldWork(state: State, agent: Agent, debt: Debt, event: Head): void {
  if (event.type !== "mail") agent.lastActive = event.time;
  switch (event.type) {
    case "mail":
      if (event.rejects) debt.rejections++;
      if (event.merge) debt.merge = true;
      if (event.kind === "task") debt.onlyCompacts = false;
      break;
    case "compaction_asked":
      debt.onlyCompacts ||= event.idle;
      // Between runs it has a budget of its own. The last run stays the latest, so its workflow can still resume.
      if (event.idle && state.busy.size === 1 && agent.dependants === 0) Object.assign(state.run, noSpend());
      break;
    case "requested":
      agent.begun = true;
      debt.request = event.estimate;
      debt.requestUsd = event.usd;
      break;
    case "request_ended":
      debt.request = undefined;
      debt.fault = event.error;
      charge(state, agent, event);
      break;
    case "replied":
      debt.request = debt.fault = undefined;
      charge(state, agent, event);
      agent.lastReply = event.seq;
      debt.onlyCompacts = false;
      debt.steps++;
      agent.toolCalls += event.calls.length;
      debt.toolCalls += event.calls.length;
      for (const { id, tool } of event.calls) debt.calls.set(id, { tool });
      if (event.calls.length === 0) debt.answers.push(event.seq);
      break;
    case "tool_started":
      if (!TALK.includes(event.tool)) agent.lastWork = event.seq;
      debt.calls.set(event.call, { tool: event.tool, subject: event.subject });
      break;
    case "job_started": {
      const call = debt.calls.get(event.call);
      if (call) call.job = event.id;
      break;
    }
    case "tool_finished":
      debt.calls.delete(event.call);
      for (const file of event.files ?? []) if (file.changed) debt.files.add(file.path);
      break;
    case "merged":
      for (const file of event.files) debt.files.add(file);
      break;
    case "turn_ended":
      debt.ending = { stop_reason: event.stop_reason, error: event.error };
      break;
    case "agent_result":
      agent.debt = undefined;
      // A summary doesn't change how the work before it ended.
      if (!debt.onlyCompacts || event.stop_reason !== "done") {
        agent.lastResult = event.seq;
        agent.lastStop = event.stop_reason;
        if (!agent.parent) state.run.results.push(event.seq);
      }
      state.busy.delete(agent);
      countForOwner(state, agent, -1);
      for (const creditor of debt.creditors) remove(state.debtors, creditor, agent);
      for (const to of event.to) post(state, to, { seq: event.seq, kind: "result", from: agent.path });
      break;
  }
}

function addAgent(state: State, { agent: path, spec, time }: Head<"spawned">): void {
  const parent = state.agents.get(parentOf(path) ?? "");
  const agent: Agent = {
    path,
    parent,
    spec,
    children: [],
    dependants: 0,
    begun: false,
    lastActive: time,
    started: time,
    pausedMs: 0,
    toolCalls: 0,
    own: noSpend(),
    subtree: noSpend(),
  };
  state.agents.set(path, agent);
  state.agentsById.set(spec.id, agent);
  if (!parent) return;
  parent.children.push(agent);
  if (spec.call) state.agentsByCall.set(callKey(parent.path, spec.call), agent);
  if (spec.owner === parent.path) state.run.agents++;
}

function noteAsker(state: State, agent: Agent, { from, seq }: Head<"mail">): void {
  if (from === HOST) agent.lastWork = seq;
  const hasRepliedSince = (agent.lastReply ?? 0) > (agent.chatter?.get(from)?.seq ?? 0);
  if (hasRepliedSince && state.agents.has(from)) {
    agent.chatter = (agent.chatter ?? new Map()).set(from, { count: chatterOf(state, from, agent) + 1, seq });
  }
  agent.lastTask = seq;
}

function setToWork(state: State, agent: Agent, { type, seq, time }: Head, asker: Address): void {
  if (!agent.debt) {
    if (type === "mail" && asker === HOST) beginRun(state);
    agent.debt = {
      seq,
      time,
      creditors: new Set(),
      answers: [],
      files: new Set(),
      calls: new Map(),
      steps: 0,
      toolCalls: 0,
      rejections: 0,
    };
    state.busy.add(agent);
    countForOwner(state, agent, 1);
  }
  const { debt } = agent;
  if (debt.ending) debt.steps = 0;
  debt.ending = undefined;
  for (const creditor of [agent.spec.owner, asker]) {
    debt.creditors.add(creditor);
    state.debtors.set(creditor, (state.debtors.get(creditor) ?? new Set()).add(agent));
  }
}

/** Work that the host starts in a quiet tree begins a run; otherwise it joins one. */
function beginRun(state: State): void {
  if (isQuiet(state)) state.run = newRun();
}

function countForOwner(state: State, agent: Agent, change: number): void {
  const owner = state.agents.get(agent.spec.owner);
  if (owner) owner.dependants += change;
}

function charge(state: State, agent: Agent, { usage, tokens = 0 }: Partial<Spend>): void {
  if (!usage) return;
  const spends = [state.run, agent.own];
  for (const { subtree, spec } of lineOf(agent)) {
    const task = state.tasks.get(spec.owner);
    spends.push(subtree);
    if (task) spends.push(task.spend);
  }
  for (const spend of spends) {
    addUsage(spend.usage, usage);
    spend.tokens += tokens;
  }
}

function post(state: State, to: Address, letter: Letter): void {
  state.mailboxes.set(to, (state.mailboxes.get(to) ?? new Map()).set(letter.seq, letter));
}

function remove<Item>(groups: Map<Address, { delete(item: Item): boolean; size: number }>, key: Address, item: Item) {
  const group = groups.get(key);
  if (group?.delete(item) && group.size === 0) groups.delete(key);
}
