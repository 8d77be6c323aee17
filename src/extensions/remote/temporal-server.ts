/** The Temporal server as a session uses it: to start and end workflows, and to ask whether a worker is there. */
import type { Client } from "@temporalio/client";
import type { Setup } from "../../config/setup.ts";
import { sleep } from "../../core/abort.ts";
import { systemClock } from "../../core/clock.ts";
import { Refusal } from "../../core/errors.ts";
import { connect, hasWorker, type Target, targetOf, withTimeout } from "./connection.ts";

/** How long to wait for a worker that was started together with the run. */
const WORKER_START_MS = 5000;
const RETRY_MS = 500;
/** Turns that ask within this time share one answer. */
const CHECK_CACHE_MS = 400;

export class TemporalServer {
  readonly #setup: Setup;
  #connected?: Promise<[Client, Target]>;
  #checked?: { time: number; problem: Promise<string | undefined> };

  constructor(setup: Setup) {
    this.#setup = setup;
  }

  async client(): Promise<Client> {
    return (await this.#connect())[0];
  }

  /** Resolves with a message if no worker polls the queue. Throws if the server can't be used. */
  problem(): Promise<string | undefined> {
    const ask = async () => {
      const [client, target] = await this.#connect();
      if (await hasWorker(client, target)) return undefined;
      const { address, taskQueue } = target;
      return `No worker polls the task queue "${taskQueue}" at ${address}. Start one: covey worker --temporal ${address}`;
    };
    const time = Date.now();
    if (!this.#checked || time - this.#checked.time > CHECK_CACHE_MS) this.#checked = { time, problem: ask() };
    return this.#checked.problem;
  }

  /** Returns the id of its first run. It idles until the first update, so one that a crash orphans is harmless. */
  async start(workflowId: string, signal: AbortSignal): Promise<string> {
    const [client, { taskQueue }] = await this.#connect();
    for (const deadline = Date.now() + WORKER_START_MS; ; await sleep(RETRY_MS, systemClock, signal)) {
      const problem = await this.problem();
      if (!problem) break;
      if (Date.now() > deadline) throw new Refusal(problem);
    }
    const options = { taskQueue, workflowId, workflowTaskTimeout: "4 s" } as const;
    const { firstExecutionRunId: run } = await withTimeout(client, () =>
      client.workflow.start("coveyAgent", { ...options, workflowIdConflictPolicy: "TERMINATE_EXISTING" }),
    );
    // No event will name it, so nothing else would end it.
    if (signal.aborted) await this.end(workflowId, run, "terminate");
    return run;
  }

  /** Only a worker can act on a cancellation, but that lets the workflow show as completed. Can be repeated. */
  async end(workflowId: string, firstExecutionRunId: string, how: "cancel" | "terminate"): Promise<void> {
    const client = await this.client();
    const handle = client.workflow.getHandle(workflowId, undefined, { firstExecutionRunId });
    const close = (): Promise<unknown> =>
      how === "cancel" ? handle.cancel() : handle.terminate("It was interrupted or stopped.");
    await withTimeout(client, close).catch((error) => {
      if (error.name !== "WorkflowNotFoundError") throw error;
    });
  }

  async close(): Promise<void> {
    await this.#connected?.then(([client]) => client.connection.close()).catch(() => {});
  }

  #connect(): Promise<[Client, Target]> {
    this.#connected ??= targetOf(this.#setup).then(async (target) => [await connect(target), target]);
    return this.#connected;
  }
}
