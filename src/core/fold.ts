/** The kernel's part of the fold. `extensions/fold.ts` has the whole, which the tree, recovery and every UI share. */

import { configIn } from "./agent-config.ts";
import { foldApprovals } from "./approvals.ts";
import type { EventHeader } from "./events.ts";
import { HOST, parentOf } from "./paths.ts";
import { addToMailbox, beginRun, foldWork, removeFromGroup, setToWork } from "./pending.ts";
import { type Agent, callKey, chatterOf, noSpend, type State, type Task } from "./state.ts";

export function foldKernel(state: State, event: EventHeader): void {
  state.seq = event.seq;
  foldTree(state, event);
  foldApprovals(state, event);
  if (!state.suspended) state.activeUntil = event.time;
}

function foldTree(state: State, event: EventHeader): void {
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
    case "delivered":
      noteDelivery(state, event);
      for (const seq of event.mail) removeFromGroup(state.mailboxes, event.agent, seq);
      return;
    // Waiting for a person is no activity of the agent's.
    case "approval_requested":
    case "approval_decided":
      return;
  }
  const agent = state.agents.get(event.agent);
  if (!agent) return;
  foldAgent(state, agent, event);
  if (agent.pending) foldWork(state, agent, agent.pending, event);
}

/** What can happen to an agent whether or not it is at work. */
function foldAgent(state: State, agent: Agent, event: EventHeader): void {
  switch (event.type) {
    case "epoch":
      // JSON leaves out what the new config doesn't set, and the old one's values must not show through.
      if (event.persona) agent.spec = { ...agent.spec, ...configIn(event.persona) };
      agent.lastEpoch = event.seq;
      if (!event.handoff) break;
      agent.handedOff = true;
      // A fork's list of tools was chosen from its old role's, so it no longer applies.
      agent.spec = { ...agent.spec, tools: undefined };
      break;
    case "mail":
      if (!event.quiet) agent.lastMail = event.seq;
      addToMailbox(state, agent.path, { seq: event.seq, kind: event.kind, from: event.from, quiet: event.quiet });
      if (event.budget !== undefined) agent.spec = { ...agent.spec, budget: event.budget };
      if (event.kind !== "task") break;
      noteFollowUp(state, agent, event);
      setToWork(state, agent, event, event.from);
      break;
    case "woken":
      setToWork(state, agent, event, agent.spec.owner);
      break;
    case "intercepted":
      agent.intercepted = (agent.intercepted ?? new Map()).set(callKey(event.point, event.call), event.seq);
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
        hidden: silent,
      };
      state.hasStartedWork = true;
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
      if (!event.silent) addToMailbox(state, agent.path, { seq: event.seq, kind: "result", from: task.id });
      break;
    }
  }
}

function addAgent(state: State, { agent: path, spec, time }: EventHeader<"spawned">): void {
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
  state.hasStartedWork = true;
  parent.children.push(agent);
  if (spec.call) state.agentsByCall.set(callKey(parent.path, spec.call), agent);
  if (spec.owner === parent.path) state.run.agents++;
}

function noteDelivery(state: State, { agent: path, mail, environment }: EventHeader<"delivered">): void {
  const agent = state.agents.get(path);
  if (agent && environment) agent.environment = environment;
  if (!agent?.pending || agent.spec.owner === HOST) return;
  const fromUser = mail.filter((seq) => state.mailboxes.get(path)?.get(seq)?.from === HOST);
  if (fromUser.length > 0) agent.pending.steering = [...(agent.pending.steering ?? []), ...fromUser];
}

function noteFollowUp(state: State, agent: Agent, { from, seq }: EventHeader<"mail">): void {
  if (from === HOST) agent.lastWork = seq;
  const hasRepliedSince = (agent.lastReply ?? 0) > (agent.chatter?.get(from)?.seq ?? 0);
  if (hasRepliedSince && state.agents.has(from)) {
    agent.chatter = (agent.chatter ?? new Map()).set(from, { count: chatterOf(state, from, agent) + 1, seq });
  }
  agent.lastTask = seq;
}
