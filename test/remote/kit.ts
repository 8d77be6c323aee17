/** Sessions and workers on the shared dev server. Each worker has folders of its own. */
import { randomUUID } from "node:crypto";
import { DefaultLogger, Runtime } from "@temporalio/worker";
import { inject, onTestFinished } from "vitest";
import { startWorker } from "../../src/extensions/remote/start-worker.ts";
import { BUILTIN_ROLES } from "../../src/roles/builtin.ts";
import { git, scratch, start } from "./../kit.ts";

Runtime.install({ logger: new DefaultLogger("ERROR"), telemetryOptions: { logging: { filter: "off" } } });

export const REMOTE_BY_DEFAULT = [{ ...BUILTIN_ROLES.find(({ name }) => name === "default"), isolation: "remote" }];

export function onQueue(places, queue = randomUUID()) {
  return { ...places, env: { ...places.env, TEMPORAL_TASK_QUEUE: queue } };
}

/** In this process, so that it can share the test's model and tools. */
export async function addWorker({ env }, { env: more, ...options }) {
  const places = onQueue(scratch(), env.TEMPORAL_TASK_QUEUE);
  const all = { ...places, env: { ...places.env, ...more }, temporal: inject("temporal"), ...options };
  const worker = await startWorker(all, { code: inject("workflowCode") });
  onTestFinished(() => {
    worker.drain();
    return worker.stopped;
  });
  return worker;
}

/** A session whose children are remote, and one worker for it. */
export async function startRemote(script, { places = scratch(), worker: own, ...options } = {}) {
  const queued = onQueue(places);
  const started = await start(script, {
    places: queued,
    temporal: inject("temporal"),
    roles: REMOTE_BY_DEFAULT,
    ...options,
  });
  const { tools, gitRemote, clock, maxRunning } = options;
  const worker = await addWorker(queued, { model: started.model, tools, gitRemote, clock, maxRunning, ...own });
  // Runs first, so that no step is left for the worker to drain.
  onTestFinished(() => started.session.close());
  return { ...started, worker };
}

export function bareRepository() {
  const places = scratch();
  git(places, "init", "-q", "--bare");
  return places.cwd;
}
