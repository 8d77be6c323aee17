/** A turn that runs on a worker, as events and their fold. The session and the worker both keep this fold. */

import type { Access, Ruling } from "../../core/authority.ts";
import type { EventHeader, Suspension } from "../../core/events.ts";
import type { BudgetLevel, CallRef } from "../../core/runner.ts";
import type { State } from "../../core/state.ts";
import type { Amount } from "../../core/usage.ts";

/** What a worker can't do without the session. */
export type Need =
  | { kind: "lease"; inputTokens: number; outputTokens: number }
  | { kind: "calls"; calls: string[] }
  | { kind: "approval"; call: CallRef; access: Access; ruling: Extract<Ruling, { verdict: "ask" }> };

export interface Answer {
  /** To a lease: the budget that has no room for the request, or for all of its output. */
  spent?: BudgetLevel;
  limitedBy?: BudgetLevel;
  /** To an approval: the reason for a no, or any feedback on a yes. */
  refusal?: string;
  feedback?: string;
}

export type Side = "session" | "worker";

export interface RemoteTypes {
  events: RemoteEvents;
  spec: {
    /** Its turns run on workers, as the Temporal workflow of this id. */
    remote?: { workflow: string; link: string };
  };
  pending: {
    /** Present while a Temporal workflow has its turn. */
    remote?: RemoteTurn;
  };
}

interface RemoteEvents {
  /** `run` is the first run of the Temporal workflow that has this turn. */
  remote_started: { run: string };
  /** The next `count` events are one batch from the worker, which had received the journal up to event `heard`. */
  remote_synced: { count: number; heard: number };
  /** Adds to the lease, or gives some back. With `recall`, the worker is to give all of it back. */
  remote_leased: Amount & { recall?: boolean };
  remote_asked: { id: string; need: Need };
  remote_answered: Answer & { id: string };
  remote_paused: Suspension;
  /** One side's files are in the git remote. */
  remote_saved: { by: Side; commit: string };
}

export interface RemoteTurn {
  run: string;
  /** The event that began it. */
  seq: number;
  /** How many of the worker's batches the journal has. */
  batches: number;
  /** The last event of the journal that the worker is known to have received. */
  heard: number;
  /** What the worker may still spend. */
  lease: Amount;
  /** The worker must give its lease back before its next request. */
  recalled: boolean;
  needs: Map<string, Need>;
  /** The answers since its last request, by the id of their need. */
  answers: Map<string, Answer>;
  /** The latest commit that each side has pushed, and the later of the two. */
  saved: Partial<Record<Side | "last", string>>;
}

export function foldRemote(state: State, event: EventHeader): void {
  const agent = state.agents.get(event.agent);
  if (!agent?.spec.remote) return;
  const { pending } = agent;
  if (event.type === "spawned") {
    agent.kind = "remote_agent";
    agent.location = `the Temporal workflow ${agent.spec.remote.workflow}, ${agent.spec.remote.link}`;
  }
  if (pending && event.type === "remote_started") {
    pending.detached = true;
    pending.remote = {
      run: event.run,
      seq: event.seq,
      batches: 0,
      heard: 0,
      lease: { tokens: 0, usd: 0 },
      recalled: false,
      needs: new Map(),
      answers: new Map(),
      saved: {},
    };
  }
  if (!pending?.remote) return;
  const { remote } = pending;
  switch (event.type) {
    case "remote_synced":
      remote.batches++;
      remote.heard = event.heard;
      break;
    case "remote_leased":
      remote.lease.tokens += event.tokens;
      remote.lease.usd += event.usd;
      remote.recalled = event.recall ?? (remote.recalled && event.tokens > 0);
      break;
    case "remote_asked":
      remote.needs.set(event.id, event.need);
      break;
    case "remote_answered":
      if (remote.needs.delete(event.id)) remote.answers.set(event.id, event);
      break;
    case "remote_saved":
      remote.saved[event.by] = remote.saved.last = event.commit;
      break;
    case "requested":
      remote.needs.clear();
      remote.answers.clear();
      break;
    case "replied":
    case "request_ended":
      remote.lease.tokens -= event.tokens ?? 0;
      remote.lease.usd -= event.usage?.usd ?? 0;
      break;
    case "turn_ended":
      pending.remote = pending.detached = undefined;
      break;
  }
}
