/** The session's end of one remote turn: it records the worker's batches, and sends the journal's new events. */
import type { Client } from "@temporalio/client";
import { abortable, sleep } from "../../core/abort.ts";
import { systemClock } from "../../core/clock.ts";
import { Mutex } from "../../core/mutex.ts";
import type { Ending } from "../../core/result.ts";
import type { Turn } from "../../core/runner.ts";
import type { Tree } from "../../tree/tree.ts";
import { withTimeout } from "./connection.ts";
import { type Batch, eventsOf, LogEnded, LogReader, lastSaved, piecesOf, type SessionTerms } from "./log.ts";
import { GitRemoteFault, type Mirror } from "./mirror.ts";
import type { Needs } from "./needs.ts";
import type { RemoteTurn } from "./state.ts";
import { updateFor } from "./updates.ts";

const RETRY_MS = 500;
const NOT_FOUND = 5;

export interface LinkDeps {
  tree: Tree;
  turn: Turn;
  remote: RemoteTurn;
  client: Client;
  workflowId: string;
  needs: Needs;
  mirror?: Mirror;
  terms(): SessionTerms;
}

export class Link {
  readonly #deps: LinkDeps;
  /** Has one key for changing the files, and one for sending updates. */
  readonly #mutex = new Mutex();
  readonly #failure = Promise.withResolvers<never>();
  #sentUntil: number;
  #isApplying = false;
  #isSendScheduled = false;
  #isHalted = false;
  #listening?: Promise<Ending>;

  constructor(deps: LinkDeps) {
    this.#deps = deps;
    this.#sentUntil = deps.remote.heard;
    this.#failure.promise.catch(() => {});
  }

  async run(): Promise<Ending> {
    const { tree, turn, needs } = this.#deps;
    const send = () => this.#scheduleSend();
    turn.follow((event) => {
      needs.apply(event);
      if (!this.#isApplying) send();
    });
    tree.changes.on(turn.agent.path, send);
    try {
      send();
      this.#listening = this.#listen();
      return await abortable(Promise.race([this.#listening, this.#failure.promise]), turn.signal);
    } finally {
      tree.changes.off(turn.agent.path, send);
    }
  }

  /** Stops answering needs, and settles at the end of the log. Undefined if it is no longer listening. */
  drain(): Promise<unknown> | undefined {
    this.#isHalted = true;
    return this.#deps.turn.signal.aborted ? undefined : this.#listening;
  }

  /** Sends what is left, after the turn was cut off. */
  async flush(): Promise<void> {
    using _lock = await this.#mutex.take("updates");
    await this.#send();
  }

  /** Resolves once nothing is writing to the agent's files. */
  async filesIdle(): Promise<void> {
    using _lock = await this.#mutex.take("files");
  }

  async #listen(): Promise<Ending> {
    const { turn, remote, client, workflowId, needs } = this.#deps;
    const log = new LogReader(client, workflowId, remote.run);
    needs.serve(this.#failure.reject);
    for (let read = 0; ; ) {
      for (const entry of await this.#retrying(() => log.read(turn.signal))) {
        if ("text" in entry && read === remote.batches && turn.pending.request !== undefined)
          turn.stream("text", entry.text);
        if (!("drafts" in entry)) continue;
        if (++read > remote.batches) await this.#apply(entry);
        if (entry.ending) return entry.ending;
      }
      if (!this.#isHalted) needs.serve(this.#failure.reject);
    }
  }

  async #apply(batch: Batch): Promise<void> {
    const { turn, mirror } = this.#deps;
    const events = eventsOf(batch);
    const commit = lastSaved(events);
    using _files = commit ? await this.#mutex.take("files", turn.signal) : undefined;
    if (commit) await mirror?.pull(commit);
    this.#isApplying = true;
    for (const event of events) turn.record(event);
    this.#isApplying = false;
    const paused = events.find((event) => event.type === "remote_paused");
    if (paused) turn.pause({ reason: paused.reason, message: paused.message });
  }

  #scheduleSend(): void {
    if (this.#isSendScheduled) return;
    this.#isSendScheduled = true;
    const sending = async () => {
      await this.#deps.turn.committed();
      using _lock = await this.#mutex.take("updates", this.#deps.turn.signal);
      this.#isSendScheduled = false;
      await this.#retrying(() => this.#send());
    };
    sending().catch(this.#failure.reject);
  }

  async #send(): Promise<void> {
    const { tree, turn, remote, client, workflowId, mirror, terms } = this.#deps;
    const { agent } = turn;
    const isCurrent = () => agent.pending?.remote === remote;
    if (mirror && isCurrent()) {
      // Its children work in the session's copy, and merges go there.
      using _files = await this.#mutex.take("files");
      const commit = await mirror.push();
      if (commit && isCurrent()) tree.record(agent.path, { type: "remote_saved", by: "session", commit });
    }
    if (!isCurrent()) return;
    const update = { ...updateFor(tree, agent, this.#sentUntil, remote.seq), terms: terms() };
    await tree.journal.committed();
    for (const piece of update.own.length + update.letters.length > 0 ? piecesOf(update) : []) {
      await withTimeout(client, () => client.workflow.getHandle(workflowId).signal("session", piece));
    }
    this.#sentUntil = update.until;
  }

  /** Retries while the server is down. The runner suspends the session if it stays down. */
  async #retrying<T>(attempt: () => Promise<T>): Promise<T> {
    const { turn, workflowId } = this.#deps;
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        if (error instanceof LogEnded || error instanceof GitRemoteFault) throw error;
        const { code, name, cause } = error as Error & { code?: unknown; cause?: { code?: unknown } };
        if (code === NOT_FOUND || name === "WorkflowNotFoundError") {
          throw new LogEnded(`The Temporal workflow ${workflowId} is closed or gone.`);
        }
        if (typeof (code ?? cause?.code) !== "number") throw error;
        await sleep(RETRY_MS, systemClock, turn.signal);
      }
    }
  }
}
