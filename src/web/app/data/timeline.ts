/** Who did what when, and what each stretch had to wait for. */

import {
  type Address,
  type Agent,
  approvalOf,
  callKey,
  childByCall,
  type EventHeader,
  type State,
} from "../../../client/state.ts";

export const PHASES = {
  model: "Model",
  tool: "Tools",
  queued: "Queued",
  waiting: "Waiting",
  approval: "Approval",
} as const;

export type Phase = keyof typeof PHASES;

export interface Span {
  phase: Phase;
  start: number;
  end?: number;
  /** The span whose work let this one begin. */
  cause?: Span;
}

export interface Lane {
  name: string;
  /** Absent for a workflow's command. */
  agent?: Agent;
  spans: Span[];
  /** The work behind the last mail that came during its present span. */
  trigger?: Span;
}

export class Timeline {
  /** In order of appearance. */
  readonly lanes = new Map<string, Lane>();
  /** For each agent and workflow, the span that it last worked in. */
  readonly #latest = new Map<Address, Span | undefined>();
  #last?: Span;

  apply(state: State, event: EventHeader): void {
    switch (event.type) {
      case "spawned":
        this.lanes.set(event.agent, { name: event.agent, agent: state.agents.get(event.agent), spans: [] });
        break;
      case "mail":
        this.#trigger(event.agent, event.from);
        this.#review(state, event.from, event.time);
        break;
      case "agent_result": {
        // A workflow reads its nodes' results itself, so it is not among the recipients.
        const owner = state.agents.get(event.agent)?.spec.owner;
        for (const to of event.to.concat(owner ?? [])) this.#trigger(to, event.agent);
        break;
      }
      case "task_started":
        this.#latest.set(event.id, this.#latest.get(event.agent));
        break;
      case "task_ended":
        this.#trigger(event.agent, event.id);
        break;
      case "node_started":
      case "node_ended":
        this.#node(event);
        break;
      case "suspended":
      case "resumed":
        for (const lane of this.lanes.values()) {
          // A crash is recorded only by the next process, long after the work stopped.
          this.#enter(lane, phaseOf(state, lane.agent), state.suspended ? state.activeUntil : event.time);
        }
        return;
    }
    this.#review(state, event.agent, event.time);
  }

  /** The chain of spans that leads to the latest work, each with the time at which the next took over. */
  criticalPath(now: number): Map<Span, number> {
    const path = new Map<Span, number>();
    for (let span = this.#last, until = now; span; until = span.start, span = span.cause) {
      path.set(span, Math.min(until, span.end ?? now));
    }
    return path;
  }

  #review(state: State, address: Address, time: number): void {
    const lane = this.lanes.get(address);
    if (lane) this.#enter(lane, phaseOf(state, lane.agent), time);
  }

  #trigger(to: Address, from: Address): void {
    const lane = this.lanes.get(to);
    if (lane) lane.trigger = this.#latest.get(from);
    // A node's result lets its workflow start the next ones.
    else this.#latest.set(to, this.#latest.get(from));
  }

  #node(event: EventHeader<"node_started" | "node_ended">): void {
    const key = callKey(event.workflow, event.node);
    if (event.type === "node_started" && !event.call) {
      const lane = this.lanes.get(key) ?? { name: event.node, spans: [] };
      this.lanes.set(key, lane);
      lane.trigger = this.#latest.get(event.workflow);
      this.#enter(lane, "tool", event.time);
    }
    const lane = this.lanes.get(key);
    if (event.type === "node_started" || !lane) return;
    this.#enter(lane, undefined, event.time);
    this.#latest.set(event.workflow, lane.spans.at(-1));
  }

  #enter(lane: Lane, phase: Phase | undefined, time: number): void {
    const before = lane.spans.at(-1);
    const open = before?.end === undefined ? before : undefined;
    if (open?.phase === phase) return;
    if (open) open.end = time;
    this.#last = open;
    if (!phase) return;
    const wasHeld = !open || open.phase === "waiting";
    this.#last = { phase, start: time, cause: (wasHeld && lane.trigger) || before };
    lane.trigger = undefined;
    lane.spans.push(this.#last);
    if (lane.agent) this.#latest.set(lane.name, this.#last);
  }
}

function phaseOf(state: State, agent?: Agent): Phase | undefined {
  if (!agent?.pending || state.suspended) return undefined;
  const { ending, request, calls } = agent.pending;
  if (ending) return agent.dependants ? "waiting" : "tool";
  if (request !== undefined) return "model";
  if (approvalOf(agent, state)) return "approval";
  // The journal doesn't know what an agent in another host does between its calls.
  if (calls.size === 0) return agent.spec.outside ? undefined : "queued";
  const isWaiting = calls.values().some(({ tool, subject }) => subject !== undefined && tool === "wait_agent");
  // A child in the foreground holds up the call that spawned it.
  const hasChild = calls.keys().some((call) => childByCall(state, agent.path, call)?.pending);
  return isWaiting || hasChild ? "waiting" : "tool";
}
