import { expect, test } from "vitest";
import { simpleTool } from "../kit.ts";
import { countingModel } from "./counting-model.ts";
import { addWorker, startRemote } from "./kit.ts";

test("an agent with 500 steps and a 5 MB history completes, on a second worker", { timeout: 600_000 }, async () => {
  const counting = countingModel(500);
  const options = { findModel: () => counting, tools: [simpleTool("work", () => "x".repeat(10_500))] };
  const { session, places, worker } = await startRemote(() => "", { ...options, maxSteps: 501, worker: options });
  const far = session.spawn({ message: "go", model: counting.id });
  await expect.poll(() => counting.times.length, { timeout: 500_000 }).toBeGreaterThan(480);
  worker.drain();
  await addWorker(places, { ...options, model: counting.id });
  const { status, text, tool_calls } = await far.wait();
  expect([status, tool_calls, counting.times.length]).toEqual(["completed", 500, 501]);
  expect(Number(text)).toBeGreaterThan(5 * 2 ** 20);
});
