/** The one activity: catch up with the log and the files, take a step, and write what came of it to the log. */
import type { Client } from "@temporalio/client";
import { Loop, type LoopDeps } from "../../agent/loop.ts";
import { narrower, type PermissionMode, type Policy } from "../../core/authority.ts";
import { messageOf } from "../../core/errors.ts";
import type { Ending } from "../../core/result.ts";
import type { Tool } from "../../core/tool.ts";
import { ratesOf } from "../../tree/budget.ts";
import { Slots } from "../../tree/slots.ts";
import type { WorkerFolder, WorkerFolders } from "./folders.ts";
import {
  type Batch,
  LogReader,
  piecesOf,
  redacted,
  type SessionTerms,
  type StepInput,
  type StepOutput,
} from "./log.ts";
import { GitRemoteFault } from "./mirror.ts";
import { Replica } from "./replica.ts";
import { takeStep } from "./step.ts";
import { WorkerTurn } from "./worker-turn.ts";

/** How long an agent stays in a worker's cache between its steps. */
const CACHE_MS = 600_000;
const CACHE_WITHOUT_FILES_MS = 60_000;

export interface StepDeps extends Omit<LoopDeps, "configFor" | "recap" | "toolOf"> {
  /** The worker's own tools. All others run in the session. */
  findTool(name: string): Tool | undefined;
  recap(replica: Replica): string;
  mode: PermissionMode;
  maxRunning: number;
  policy: Policy;
  policyOf(terms: SessionTerms): Policy;
  secrets: string[];
  folders: WorkerFolders;
  /** Makes what git doesn't carry, such as installed packages. */
  setUp(folder: WorkerFolder, signal: AbortSignal): Promise<void>;
}

/** One run of the activity. */
export interface ActivityRun extends StepInput {
  client: Client;
  workflowId: string;
  runId: string;
  taskToken: Uint8Array;
  signal: AbortSignal;
  /** The task queue that only this worker polls. */
  queue: string;
}

interface CachedAgent {
  replica: Replica;
  folder?: WorkerFolder;
  expiry?: NodeJS.Timeout;
}

export class Activity implements AsyncDisposable {
  readonly #deps: StepDeps;
  readonly #slots: Slots;
  /**
   * By the workflow's first run. Any worker can rebuild an entry from the log. A step removes its entry while it runs.
   */
  readonly #cache = new Map<string, CachedAgent>();

  constructor(deps: StepDeps) {
    this.#deps = deps;
    this.#slots = new Slots(deps.maxRunning, deps.clock);
  }

  async run(attempt: ActivityRun): Promise<StepOutput> {
    const cached = await this.#catchUp(attempt);
    let output: StepOutput | undefined;
    try {
      output = await this.#step(cached, attempt);
      return output;
    } finally {
      if (output && !output.ended) this.#keep(attempt.firstRun, cached);
      else await dispose(cached);
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#cache.values().map(dispose));
  }

  async #catchUp(attempt: ActivityRun): Promise<CachedAgent> {
    const { client, workflowId, firstRun, step, signal } = attempt;
    const known = this.#cache.get(firstRun);
    this.#cache.delete(firstRun);
    clearTimeout(known?.expiry);
    const cached = known ?? { replica: new Replica(new LogReader(client, workflowId, firstRun)) };
    const { replica } = cached;
    const before = replica.step;
    try {
      await replica.readUntil(() => replica.step >= step, signal);
      if (replica.step > step) throw new Error("The step has gone to another worker.");
    } catch (error) {
      await dispose(cached);
      throw error;
    }
    // The entry is stale if its last batch never arrived, or if another worker has changed the files since.
    if (replica.unconfirmed.size === 0 && !(cached.folder?.mirror && before !== step - 1)) return cached;
    await dispose(cached);
    return await this.#catchUp(attempt);
  }

  #keep(run: string, cached: CachedAgent): void {
    const expire = () => this.#cache.delete(run) && dispose(cached);
    cached.expiry = setTimeout(expire, cached.folder?.mirror ? CACHE_MS : CACHE_WITHOUT_FILES_MS).unref();
    this.#cache.set(run, cached);
  }

  async #step(cached: CachedAgent, attempt: ActivityRun): Promise<StepOutput> {
    const { replica } = cached;
    const { terms } = replica;
    if (replica.ended) return { ended: true };
    if (!terms) return { waitsAfter: attempt.sent };
    const finish = async (batch: Batch | undefined, more: StepOutput): Promise<StepOutput> => {
      // An ending's error can quote a provider or a command.
      const pieces = batch ? piecesOf(redacted(batch, this.#deps.secrets), attempt.step) : [];
      const piece = pieces.pop();
      await signalAll(attempt, pieces);
      return { piece, ...more };
    };
    const fail = (error: unknown) => {
      const ending: Ending = { stop_reason: "error", error: messageOf(error) };
      return finish({ id: "", heard: replica.receivedUntil, drafts: [], ending }, { ended: true });
    };
    let turn: WorkerTurn;
    try {
      turn = await this.#turnOf(cached, terms, attempt);
    } catch (error) {
      attempt.signal.throwIfAborted();
      return await fail(error);
    }
    try {
      const isHere = (tool: string) => this.#deps.findTool(tool) !== undefined;
      const outcome = await takeStep(this.#loopFor(replica, terms), turn, replica.historyWith(turn.spill), isHere);
      if (typeof outcome === "object") return await finish(await turn.takeBatch(outcome), { ended: true });
      const queue = cached.folder?.mirror && attempt.queue;
      return await finish(await turn.takeBatch(), { queue, waitsAfter: outcome === "wait" ? attempt.sent : undefined });
    } catch (error) {
      if (error instanceof GitRemoteFault) return await fail(error);
      throw error;
    }
  }

  async #turnOf(cached: CachedAgent, terms: SessionTerms, attempt: ActivityRun): Promise<WorkerTurn> {
    const { mode, policy, policyOf, secrets, folders, setUp, findTool, modelOf } = this.#deps;
    const { replica } = cached;
    const { signal } = attempt;
    const agent = replica.state.agents.get(replica.path);
    const { worker, session } = agent?.pending?.remote?.saved ?? {};
    const isNew = !cached.folder;
    cached.folder ??= await folders.open(attempt.firstRun, narrower(terms.mode, mode), terms.folder);
    const { workspace, spill, outputFile, mirror } = cached.folder;
    if (isNew && worker) await mirror?.pull(worker);
    if (session) await mirror?.pull(session);
    if (isNew && mirror) await setUp(cached.folder, signal);
    const lost = agent?.pending?.request;
    const holder = { parent: agent, begun: true };
    return new WorkerTurn({
      replica,
      terms,
      signal,
      secrets,
      workspace,
      spill,
      outputFile,
      sides: [
        { policy: policyOf(terms), mode: terms.mode },
        { policy, mode },
      ],
      rates: agent && terms.priced && lost ? await ratesOf(modelOf(agent.spec.model), lost, 1) : undefined,
      slot: () => this.#slots.acquire(holder, signal),
      pushFiles: async (tools) =>
        tools.some((name) => findTool(name)?.effect === "write") ? await mirror?.push() : undefined,
      async send(entry) {
        await signalAll(attempt, piecesOf(entry, attempt.step));
        // Temporal refuses the heartbeat of a step that it gave up. If it takes this one, the batch came in time.
        if ("drafts" in entry) await attempt.client.activity.heartbeat(attempt.taskToken);
      },
    });
  }

  #loopFor(replica: Replica, { maxSteps, deny, sandboxDeny = deny }: SessionTerms): Loop {
    const deps = this.#deps;
    return new Loop({
      ...deps,
      limits: { ...deps.limits, maxSteps },
      shell: { ...deps.shell, run: (command, options) => deps.shell.run(command, { ...options, deny: sandboxDeny }) },
      toolOf: (_agent, name) => deps.findTool(name),
      recap: () => deps.recap(replica),
      configFor() {
        throw new Error("A handoff needs the session's roles, so its tool can't be a worker's.");
      },
    });
  }
}

async function signalAll({ client, workflowId, runId }: ActivityRun, pieces: unknown[]): Promise<void> {
  for (const piece of pieces) await client.workflow.getHandle(workflowId, runId).signal("worker", piece);
}

async function dispose({ expiry, folder }: CachedAgent): Promise<void> {
  clearTimeout(expiry);
  await folder?.[Symbol.asyncDispose]().then(undefined, () => {});
}
