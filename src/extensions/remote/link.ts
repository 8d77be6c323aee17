/** The session's end of one remote turn: it records the worker's batches, and sends the journal's new events. */
import type { Client } from "@temporalio/client";
import { abortable, sleep } from "../../core/abort.ts";
import { systemClock } from "../../core/clock.ts";
import { Mutex } from "../../core/mutex.ts";
import type { Ending } from "../../core/result.ts";
import type { Turn } from "../../core/runner.ts";
import type { Tree } from "../../tree/tree.ts";
import { promptly } from "./connection.ts";
import { type Batch, draftsOf, LogEnded, LogReader, lastSaved, piecesOf, type Terms } from "./log.ts";
import { GitRemoteFault, type Mirror } from "./mirror.ts";
import type { Needs } from "./needs.ts";
import type { RemoteTurn } from "./state.ts";
import { updateFor } from "./updates.ts";

const RETRY_MS = 500;
const NOT_FOUND = 5;

export interface LinkParts {
  tree: Tree;
  turn: Turn;
  remote: RemoteTurn;
  client: Client;
  workflowId: string;
  needs: Needs;
  mirror?: Mirror;
  terms(): Terms;
}

export class Link {
  readonly #parts: LinkParts;
  /** Has one key for changing the files, and one for sending updates. */
  readonly #mutex = new Mutex();
  readonly #failure = Promise.withResolvers<never>();
  #sent: number;
  #isApplying = false;
  #isDue = false;
  #isHalted = false;
  #listening?: Promise<Ending>;

  constructor(parts: LinkParts) {
    this.#parts = parts;
    this.#sent = parts.remote.heard;
    this.#failure.promise.catch(() => {});
  }

  async run(): Promise<Ending> {
    const { tree, turn, needs } = this.#parts;
    const tell = () => this.#tell();
    turn.follow((event) => {
      needs.hear(event);
      if (!this.#isApplying) tell();
    });
    tree.changes.on(turn.agent.path, tell);
    try {
      tell();
      this.#listening = this.#listen();
      return await abortable(Promise.race([this.#listening, this.#failure.promise]), turn.signal);
    } finally {
      tree.changes.off(turn.agent.path, tell);
    }
  }

  /** Stops answering needs, and settles at the end of the log. Undefined if it is no longer listening. */
  hearOut(): Promise<unknown> | undefined {
    this.#isHalted = true;
    return this.#parts.turn.signal.aborted ? undefined : this.#listening;
  }

  /** Sends what is left, after the turn was cut off. */
  async flush(): Promise<void> {
    using _lock = await this.#mutex.take("news");
    await this.#send();
  }

  /** Resolves once nothing is writing to the agent's files. */
  async rest(): Promise<void> {
    using _lock = await this.#mutex.take("files");
  }

  async #listen(): Promise<Ending> {
    const { turn, remote, client, workflowId, needs } = this.#parts;
    const log = new LogReader(client, workflowId, remote.run);
    needs.serve(this.#failure.reject);
    for (let read = 0; ; ) {
      for (const entry of await this.#persist(() => log.read(turn.signal))) {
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
    const { turn, mirror } = this.#parts;
    const drafts = draftsOf(batch);
    const commit = lastSaved(drafts);
    using _files = commit ? await this.#mutex.take("files", turn.signal) : undefined;
    if (commit) await mirror?.take(commit);
    this.#isApplying = true;
    for (const draft of drafts) turn.record(draft);
    this.#isApplying = false;
    const paused = drafts.find((draft) => draft.type === "remote_paused");
    if (paused) turn.pause({ reason: paused.reason, message: paused.message });
  }

  #tell(): void {
    if (this.#isDue) return;
    this.#isDue = true;
    const sending = async () => {
      await this.#parts.turn.committed();
      using _lock = await this.#mutex.take("news", this.#parts.turn.signal);
      this.#isDue = false;
      await this.#persist(() => this.#send());
    };
    sending().catch(this.#failure.reject);
  }

  async #send(): Promise<void> {
    const { tree, turn, remote, client, workflowId, mirror, terms } = this.#parts;
    const { agent } = turn;
    const isCurrent = () => agent.pending?.remote === remote;
    if (mirror && isCurrent()) {
      // Its children work in the session's copy, and merges go there.
      using _files = await this.#mutex.take("files");
      const commit = await mirror.save();
      if (commit && isCurrent()) tree.record(agent.path, { type: "remote_saved", by: "session", commit });
    }
    if (!isCurrent()) return;
    const news = { ...updateFor(tree, agent, this.#sent, remote.seq), terms: terms() };
    await tree.journal.committed();
    for (const piece of news.own.length + news.letters.length > 0 ? piecesOf(news) : []) {
      await promptly(client, () => client.workflow.getHandle(workflowId).signal("session", piece));
    }
    this.#sent = news.until;
  }

  /** Retries while the server is down. The runner suspends the session if it stays down. */
  async #persist<T>(attempt: () => Promise<T>): Promise<T> {
    const { turn, workflowId } = this.#parts;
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
