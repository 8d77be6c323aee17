/**
 * The log of a remote turn is its workflow's history. Signals and step results write to it. Reading it needs no
 * worker, and every reader finds the same entries in the same order.
 */

import { randomUUID } from "node:crypto";
import type { Client } from "@temporalio/client";
import type { PermissionMode } from "../../core/authority.ts";
import type { Event, NewEvent } from "../../core/events.ts";
import type { Ending } from "../../core/result.ts";
import type { UnreadMessage } from "../../core/state.ts";
import { redact } from "../../core/text.ts";

/** Escaped and encoded, a piece stays under half of Temporal's 2 MB for a payload. */
const LONGEST_PIECE = 200_000;

/** What the session allows. */
export interface SessionTerms {
  mode: PermissionMode;
  allow: string[];
  /** Absent in a log from before there were ask rules. */
  ask?: string[];
  deny: string[];
  /** Those of `deny` that the sandbox keeps. In a log without it, that is all of them. */
  sandboxDeny?: string[];
  granted: string[];
  maxSteps: number;
  cachedWeight: number;
  /** Leases are in dollars too. */
  priced: boolean;
  /** Where it works within the repository, if it has files. */
  folder?: string;
}

/** From the session: the journal up to event `until`, as far as it concerns the agent. */
export interface SessionUpdate {
  agent: string;
  until: number;
  terms: SessionTerms;
  /** The agent's own events. */
  own: Event[];
  /** Other agents' events that `own` and `letters` refer to. */
  cited: Event[];
  /** Its unread messages. */
  letters: UnreadMessage[];
}

/** From a worker: what is to enter the journal together. */
export interface Batch {
  id: string;
  /** The last event of the journal that the worker had received. */
  heard: number;
  /** The new events, which have no numbers yet. */
  drafts: NewEvent[];
  ending?: Ending;
}

/** From a worker: more of the answer that is being written. It is shown, and never journaled. */
export interface Streamed {
  text: string;
}

export type Entry = SessionUpdate | Batch | Streamed;

/** A batch as events. Its marker commits with it, so that each batch is recorded exactly once. */
export function eventsOf({ heard, drafts }: Batch): NewEvent[] {
  return [{ type: "remote_synced", count: drafts.length, heard }, ...drafts];
}

/** The commit with the files that these events leave. */
export function lastSaved(events: NewEvent[]): string | undefined {
  return events.findLast((event) => event.type === "remote_saved")?.commit;
}

/** A slice of an entry's JSON, small enough for one Temporal payload. */
export interface Piece {
  id: string;
  /** The step that wrote it. Absent if the session did. */
  step?: number;
  index: number;
  count: number;
  text: string;
}

export interface StepInput {
  step: number;
  /** How many pieces the session has sent. */
  sent: number;
  firstRun: string;
}

export interface StepOutput {
  /** The last piece of the step's last batch. Returning it saves a signal. */
  piece?: Piece;
  /** There is nothing to do until the session has sent more pieces than this. */
  waitsAfter?: number;
  ended?: boolean;
  /** The worker's own queue, where it has the agent's files. */
  queue?: string;
}

export function piecesOf(entry: Entry, step?: number): Piece[] {
  const whole = JSON.stringify(entry);
  const [id, count] = [randomUUID(), Math.ceil(whole.length / LONGEST_PIECE)];
  return Array.from({ length: count }, (_, index) => {
    return { id, step, index, count, text: whole.slice(index * LONGEST_PIECE, (index + 1) * LONGEST_PIECE) };
  });
}

export function redacted<Value>(value: Value, secrets: string[]): Value {
  return JSON.parse(redact(JSON.stringify(value), secrets));
}

/** The workflow ended, or is gone, though the turn is not over. */
export class LogEnded extends Error {}

type Payloads = { payloads?: { data?: Uint8Array | null }[] | null } | null | undefined;

export class LogReader {
  /** The latest step that was scheduled. */
  step = 0;
  readonly #client: Client;
  readonly #workflowId: string;
  readonly #partial = new Map<string, Map<number, string>>();
  /** A signal that was sent again can be in the history twice. */
  readonly #seen = new Set<string>();
  #runId: string;
  #nextPageToken?: Uint8Array;
  #end?: string;

  constructor(client: Client, workflowId: string, firstRun: string) {
    this.#client = client;
    this.#workflowId = workflowId;
    this.#runId = firstRun;
  }

  /** The workflow is closed, and all of its history was read. */
  get isOver(): boolean {
    return this.#end !== undefined;
  }

  /** Waits for more of the history, which may hold no entry. After a failure, it can be called again. */
  async read(signal: AbortSignal): Promise<Entry[]> {
    if (this.#end) throw new LogEnded(`The Temporal workflow ${this.#workflowId} ${this.#end}`);
    const client = this.#client;
    const { history, nextPageToken } = await client.withAbortSignal(signal, () =>
      client.workflowService.getWorkflowExecutionHistory({
        namespace: client.options.namespace,
        execution: { workflowId: this.#workflowId, runId: this.#runId },
        nextPageToken: this.#nextPageToken,
        waitNewEvent: true,
        maximumPageSize: 200,
      }),
    );
    this.#nextPageToken = nextPageToken;
    if (nextPageToken.length === 0) this.#end = "was ended from outside the session.";
    const entries: Entry[] = [];
    for (const event of history?.events ?? []) {
      const scheduled = event.activityTaskScheduledEventAttributes;
      if (scheduled) this.step = Number(scheduled.activityId);
      const piece =
        decode<Piece>(event.workflowExecutionSignaledEventAttributes?.input) ??
        decode<StepOutput>(event.activityTaskCompletedEventAttributes?.result)?.piece;
      const entry = piece && this.#add(piece);
      if (entry) entries.push(entry);
      const failure = event.workflowExecutionFailedEventAttributes?.failure;
      if (failure) this.#end = `failed: ${failure.message}`;
      const nextRun = event.workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
      if (nextRun) [this.#runId, this.#nextPageToken, this.#end] = [nextRun, undefined, undefined];
    }
    return entries;
  }

  /** Returns the entry once all its pieces are there. Pieces from a step that was given up are ignored. */
  #add({ id, step = this.step, index, count, text }: Piece): Entry | undefined {
    if (step !== this.step || this.#seen.has(id)) return undefined;
    const texts = (this.#partial.get(id) ?? new Map<number, string>()).set(index, text);
    this.#partial.set(id, texts);
    if (texts.size < count) return undefined;
    this.#partial.delete(id);
    this.#seen.add(id);
    return JSON.parse(Array.from({ length: count }, (_, at) => texts.get(at)).join(""));
  }
}

function decode<Value>(encoded: Payloads): Value | undefined {
  const data = encoded?.payloads?.[0]?.data;
  return data?.length ? JSON.parse(Buffer.from(data).toString()) : undefined;
}
