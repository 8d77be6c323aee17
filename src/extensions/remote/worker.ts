/** Polls Temporal for workflow tasks and steps. */
import { randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import type { WorkflowBundle } from "@temporalio/worker";
import { Activity, type StepDeps } from "./activity.ts";
import { connect, hasWorker, importSdk, type Target } from "./connection.ts";
import type { StepInput } from "./log.ts";

const HEARTBEAT_MS = 1000;

export interface Polling {
  /** Resolves once it has drained. */
  stopped: Promise<void>;
  /** Takes no more steps, and lets those at work finish. */
  drain(): void;
}

export async function bundleWorkflow(): Promise<WorkflowBundle> {
  const { bundleWorkflowCode, DefaultLogger } = await importSdk(import("@temporalio/worker"));
  const file = import.meta.url.endsWith(".ts") ? "workflow.ts" : "../remote/workflow.js";
  const workflowsPath = fileURLToPath(new URL(file, import.meta.url));
  const folders = requireOfSdk().resolve.paths("@temporalio/workflow") ?? [];
  return await bundleWorkflowCode({
    workflowsPath,
    logger: new DefaultLogger("ERROR"),
    webpackConfigHook: ({ resolve, ...config }) => ({
      ...config,
      resolve: { ...resolve, modules: [...(resolve?.modules ?? []), ...folders] },
    }),
  });
}

/** Finds the packages that come with `@temporalio/worker`. A global install nests them there, out of Covey's sight. */
function requireOfSdk(): NodeJS.Require {
  return createRequire(createRequire(import.meta.url).resolve("@temporalio/worker"));
}

export async function poll(target: Target, deps: StepDeps, bundle?: WorkflowBundle): Promise<Polling> {
  const { NativeConnection, Worker } = await importSdk(import("@temporalio/worker"));
  const { Context }: typeof import("@temporalio/activity") = requireOfSdk()("@temporalio/activity");
  const client = await connect(target);
  // Only for its clear error, if there is no server or no such namespace.
  await hasWorker(client, target);
  const connection = await NativeConnection.connect(target.connectionOptions);
  const activity = new Activity(deps);
  const queue = `${target.taskQueue}-${randomUUID()}`;

  async function step(input: StepInput) {
    const context = Context.current();
    const { workflowExecution, taskToken } = context.info;
    const { workflowId = "", runId = "" } = workflowExecution ?? {};
    using _pulse = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
    return await activity.run({
      ...input,
      client,
      workflowId,
      runId,
      taskToken,
      queue,
      signal: context.cancellationSignal,
    });
  }

  const shared = {
    connection,
    namespace: target.namespace,
    activities: { step },
    maxHeartbeatThrottleInterval: HEARTBEAT_MS,
    shutdownGraceTime: deps.limits.toolTimeout * 1000,
    maxConcurrentActivityTaskExecutions: deps.maxRunning,
  };
  const workers = [
    await Worker.create({
      ...shared,
      taskQueue: target.taskQueue,
      workflowBundle: bundle ?? (await bundleWorkflow()),
      stickyQueueScheduleToStartTimeout: "1 s",
    }),
    // The worker's own queue, for agents whose files are here. A step that waited in the queue would time out and move
    // to another worker, so it starts at once and waits for a slot.
    await Worker.create({ ...shared, taskQueue: queue, maxConcurrentActivityTaskExecutions: 10_000 }),
  ];
  const drain = () => {
    for (const worker of workers) if (worker.getState() === "RUNNING") worker.shutdown();
  };
  const running = workers.map((worker) => worker.run().finally(drain));
  const stopped = Promise.allSettled(running).then(async () => {
    await activity[Symbol.asyncDispose]();
    await Promise.all([connection.close(), client.connection.close()]);
    await Promise.all(running);
  });
  return { stopped, drain };
}
