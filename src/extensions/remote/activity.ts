/** The one activity: catch up with the log and the files, take a step, and write what came of it to the log. */
import type { Client } from "@temporalio/client";
import { Loop, type LoopDeps } from "../../agent/loop.ts";
import { narrower, type PermissionMode, type Policy } from "../../core/authority.ts";
import { messageOf } from "../../core/errors.ts";
import type { Ending } from "../../core/result.ts";
import type { Tool } from "../../core/tool.ts";
import { ratesOf } from "../../tree/budget.ts";
import { Slots } from "../../tree/slots.ts";
import type { Checkouts, WorkerFolder } from "./checkouts.ts";
import { type Batch, LogReader, piecesOf, redacted, type StepInput, type StepOutput, type Terms } from "./log.ts";
import { GitRemoteFault } from "./mirror.ts";
import { Replica } from "./replica.ts";
import { takeStep } from "./step.ts";
import { WorkerTurn } from "./worker-turn.ts";

/** How long an agent stays in a worker's cache between its steps. */
const KEPT_MS = 600_000;
const KEPT_WITHOUT_FILES_MS = 60_000;

export interface StepParts extends Omit<LoopDeps, "configFor" | "recap" | "toolOf"> {
  /** The worker's own tools. All others run in the session. */
  findTool(name: string): Tool | undefined;
  recap(replica: Replica): string;
  mode: PermissionMode;
  maxRunning: number;
  policy: Policy;
  policyOf(terms: Terms): Policy;
  secrets: string[];
  checkouts: Checkouts;
  /** Makes what git doesn't carry, such as installed packages. */
  setUp(desk: WorkerFolder, signal: AbortSignal): Promise<void>;
}

/** One run of the activity. */
export interface Attempt extends StepInput {
  client: Client;
  workflowId: string;
  runId: string;
  taskToken: Uint8Array;
  signal: AbortSignal;
  /** The task queue that only this worker polls. */
  queue: string;
}

interface Resident {
  replica: Replica;
  desk?: WorkerFolder;
  expiry?: NodeJS.Timeout;
}

export class Activity implements AsyncDisposable {
  readonly #parts: StepParts;
  readonly #slots: Slots;
  /**
   * By the workflow's first run. Any worker can rebuild an entry from the log. A step removes its entry while it runs.
   */
  readonly #residents = new Map<string, Resident>();

  constructor(parts: StepParts) {
    this.#parts = parts;
    this.#slots = new Slots(parts.maxRunning, parts.clock);
  }

  async run(attempt: Attempt): Promise<StepOutput> {
    const resident = await this.#catchUp(attempt);
    let output: StepOutput | undefined;
    try {
      output = await this.#step(resident, attempt);
      return output;
    } finally {
      if (output && !output.ended) this.#keep(attempt.firstRun, resident);
      else await leave(resident);
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#residents.values().map(leave));
  }

  async #catchUp(attempt: Attempt): Promise<Resident> {
    const { client, workflowId, firstRun, step, signal } = attempt;
    const known = this.#residents.get(firstRun);
    this.#residents.delete(firstRun);
    clearTimeout(known?.expiry);
    const resident = known ?? { replica: new Replica(new LogReader(client, workflowId, firstRun)) };
    const { replica } = resident;
    const before = replica.step;
    try {
      await replica.readUntil(() => replica.step >= step, signal);
      if (replica.step > step) throw new Error("The step has gone to another worker.");
    } catch (error) {
      await leave(resident);
      throw error;
    }
    // The entry is stale if its last batch never arrived, or if another worker has changed the files since.
    if (replica.unconfirmed.size === 0 && !(resident.desk?.mirror && before !== step - 1)) return resident;
    await leave(resident);
    return await this.#catchUp(attempt);
  }

  #keep(run: string, resident: Resident): void {
    const expire = () => this.#residents.delete(run) && leave(resident);
    resident.expiry = setTimeout(expire, resident.desk?.mirror ? KEPT_MS : KEPT_WITHOUT_FILES_MS).unref();
    this.#residents.set(run, resident);
  }

  async #step(resident: Resident, attempt: Attempt): Promise<StepOutput> {
    const { replica } = resident;
    const { terms } = replica;
    if (replica.ended) return { ended: true };
    if (!terms) return { waitsAfter: attempt.sent };
    const finish = async (batch: Batch | undefined, more: StepOutput): Promise<StepOutput> => {
      // An ending's error can quote a provider or a command.
      const pieces = batch ? piecesOf(redacted(batch, this.#parts.secrets), attempt.step) : [];
      const piece = pieces.pop();
      await signalAll(attempt, pieces);
      return { piece, ...more };
    };
    const fail = (error: unknown) => {
      const ending: Ending = { stop_reason: "error", error: messageOf(error) };
      return finish({ id: "", heard: replica.heard, drafts: [], ending }, { ended: true });
    };
    let turn: WorkerTurn;
    try {
      turn = await this.#turnOf(resident, terms, attempt);
    } catch (error) {
      attempt.signal.throwIfAborted();
      return await fail(error);
    }
    try {
      const isHere = (tool: string) => this.#parts.findTool(tool) !== undefined;
      const outcome = await takeStep(this.#loopFor(replica, terms), turn, replica.historyWith(turn.spill), isHere);
      if (typeof outcome === "object") return await finish(await turn.takeBatch(outcome), { ended: true });
      const queue = resident.desk?.mirror && attempt.queue;
      return await finish(await turn.takeBatch(), { queue, waitsAfter: outcome === "wait" ? attempt.sent : undefined });
    } catch (error) {
      if (error instanceof GitRemoteFault) return await fail(error);
      throw error;
    }
  }

  async #turnOf(resident: Resident, terms: Terms, attempt: Attempt): Promise<WorkerTurn> {
    const { mode, policy, policyOf, secrets, checkouts, setUp, findTool, modelOf } = this.#parts;
    const { replica } = resident;
    const { signal } = attempt;
    const agent = replica.state.agents.get(replica.path);
    const { worker, session } = agent?.pending?.remote?.saved ?? {};
    const isNew = !resident.desk;
    resident.desk ??= await checkouts.open(attempt.firstRun, narrower(terms.mode, mode), terms.folder);
    const { workspace, spill, outputFile, mirror } = resident.desk;
    if (isNew && worker) await mirror?.take(worker);
    if (session) await mirror?.take(session);
    if (isNew && mirror) await setUp(resident.desk, signal);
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
      saveFiles: async (tools) =>
        tools.some((name) => findTool(name)?.effect === "write") ? await mirror?.save() : undefined,
      async send(entry) {
        await signalAll(attempt, piecesOf(entry, attempt.step));
        // Temporal refuses the heartbeat of a step that it gave up. If it takes this one, the batch came in time.
        if ("drafts" in entry) await attempt.client.activity.heartbeat(attempt.taskToken);
      },
    });
  }

  #loopFor(replica: Replica, { maxSteps, deny }: Terms): Loop {
    const parts = this.#parts;
    return new Loop({
      ...parts,
      limits: { ...parts.limits, maxSteps },
      shell: { ...parts.shell, run: (command, options) => parts.shell.run(command, { ...options, deny }) },
      toolOf: (_agent, name) => parts.findTool(name),
      recap: () => parts.recap(replica),
      configFor() {
        throw new Error("A handoff needs the session's roles, so its tool can't be a worker's.");
      },
    });
  }
}

async function signalAll({ client, workflowId, runId }: Attempt, pieces: unknown[]): Promise<void> {
  for (const piece of pieces) await client.workflow.getHandle(workflowId, runId).signal("worker", piece);
}

async function leave({ expiry, desk }: Resident): Promise<void> {
  clearTimeout(expiry);
  await desk?.[Symbol.asyncDispose]().then(undefined, () => {});
}
