/** `npm run build && node bench/remote.ts` measures remote agents on Temporal's dev server. docs/remote.md has the method. */
import { randomUUID } from "node:crypto";
import { availableParallelism, loadavg } from "node:os";
import * as z from "zod";
import { startWorker } from "../src/extensions/remote/start-worker.ts";
import { defineTool, openSession } from "../src/index.ts";
import { call, startModelServer } from "../src/testing/index.ts";
import { countingModel } from "../test/remote/counting-model.ts";
import { fleet } from "../test/remote/processes.ts";
import { startTemporal } from "../test/remote/server.ts";

await using server = await startTemporal();
const temporal = server.address;

function stage(url?: string) {
  return fleet({
    COVEY_MODEL: "compatible/m",
    COVEY_BASE_URL: url,
    COVEY_TEMPORAL: temporal,
    TEMPORAL_TASK_QUEUE: randomUUID(),
  });
}

/** The median time from one request to the next, with a model and a mutating tool that take none. */
async function stepMs(isolation?: "remote") {
  await using machines = stage();
  const model = countingModel(100);
  const tools = [defineTool({ name: "work", description: "work", input: z.object({}), run: () => "ok" })];
  const options = { findModel: () => model, tools };
  const worker = isolation && (await startWorker({ ...machines.machine(), ...options }));
  await using session = await openSession({ ...machines.machine(), ...options });
  await session.spawn({ message: "go", isolation }).wait();
  worker?.drain();
  await worker?.stopped;
  const gaps = model.times.slice(1).map((time, index) => time - model.times[index]);
  return gaps.sort((a, b) => a - b)[gaps.length / 2];
}

/** From killing a worker in mid-request until another makes that request. */
async function takeoverMs() {
  const asked = Promise.withResolvers<void>();
  let again = 0;
  await using model = await startModelServer(() => {
    again = performance.now();
    asked.resolve();
    return model.requests.length > 1 ? "done" : { hang: true };
  });
  await using machines = stage(model.url);
  const first = await machines.worker();
  await using session = await openSession(machines.machine());
  const far = session.spawn({ message: "go", isolation: "remote" });
  await asked.promise;
  await machines.worker();
  const killed = performance.now();
  await first.kill();
  await far.wait();
  return again - killed;
}

/** Steps a second for 16 agents of three steps, where a request takes 2 s and a worker has two slots. */
async function throughput(workers: number) {
  await using model = await startModelServer(({ step }) => ({
    delayMs: 2000,
    ...(step < 2 ? { calls: [call("web_fetch", {})] } : { text: "done" }),
  }));
  await using machines = stage(model.url);
  for (let count = 0; count < workers; count++) await machines.worker("--max-running", "2");
  await using session = await openSession(machines.machine());
  // The first turn loads Temporal's SDK.
  await session.spawn({ message: "go", isolation: "remote" }).wait();
  const [began, before] = [performance.now(), model.requests.length];
  await Promise.all(Array.from({ length: 16 }, () => session.spawn({ message: "go", isolation: "remote" }).wait()));
  return (model.requests.length - before) / ((performance.now() - began) / 1000);
}

const load = () => `load ${loadavg()[0].toFixed(1)} on ${availableParallelism()} cores`;
const [here, there] = [await stepMs(), await stepMs("remote")];
console.log(`A step: ${there.toFixed(0)} ms remote, ${here.toFixed(1)} ms local (${load()})`);
console.log(`Takeover: ${((await takeoverMs()) / 1000).toFixed(1)} s (${load()})`);
const [one, four] = [await throughput(1), await throughput(4)];
console.log(
  `Steps a second: ${one.toFixed(2)} on one worker, ${four.toFixed(2)} on four, ${(four / one).toFixed(2)} times (${load()})`,
);
