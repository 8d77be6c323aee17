import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { projectOf } from "../../src/config/places.ts";
import { readNotes } from "../../src/extensions/memory/index.ts";
import { codingTools, dream, openSession } from "../../src/index.ts";
import { call, scriptedModel } from "../../src/testing/index.ts";
import { scratch } from "../race.ts";
import type { Workload } from "../report.ts";

const FILES = 200;
const STEPS = 10;

/** Dreams over real sessions, each of which reads ten 2 KB files and notes a learning, and then over one more. */
export const dreaming: Workload = async ({ quick }) => {
  const count = quick ? 100 : 1000;
  using places = scratch();
  const options = { home: places.home, cwd: places.workspace, env: {} };
  for (let n = 0; n < FILES; n++) writeFileSync(join(options.cwd, `${n}.txt`), "text\n".repeat(400));
  const work = async (n: number) => {
    const read = (step: number) => [call("read", { path: `${(n * 7 + step) % FILES}.txt` })];
    const model = scriptedModel(({ step }) => (step < STEPS ? read(step) : `Learning: Part ${n} has its own tests.`));
    await using session = await openSession({ ...options, model, tools: codingTools() });
    await session.run("Look around.");
  };
  const timed = async (action: () => unknown) => {
    const start = performance.now();
    await action();
    return performance.now() - start;
  };
  for (let n = 0; n < count; n++) await work(n);
  const first = await timed(() => dream({ ...options, force: true }));
  await work(count);
  const later = await timed(() => dream({ ...options, force: true }));
  const notes = await timed(() => readNotes(options.home, projectOf(options.cwd)));
  return [
    { name: `Dream over ${count.toLocaleString("en")} sessions`, unit: "ms", covey: first, target: { most: 5000 } },
    { name: "Dream after one more", unit: "ms", covey: later },
    { name: "Reading the notes at a start", unit: "ms", covey: notes, target: { most: 5 } },
  ];
};
