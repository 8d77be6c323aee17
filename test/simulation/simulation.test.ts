import { expect, test } from "vitest";
import { survive } from "./kills.ts";
import { BUGS, hunt } from "./plant.ts";
import { planOf, simulate } from "./simulate.ts";

const PATIENT = { timeout: 180_000 };

test("random trees keep all six promises through faults and crashes", PATIENT, async () => {
  const exercised = new Set();
  for (let seed = 1; seed <= 100; seed++) {
    const { failure } = await simulate(await planOf(seed), (name) => exercised.add(name));
    expect(failure?.message, `npm run simulate -- --replay ${seed} --shrink`).toBeUndefined();
  }
  const essentials = [
    "crash that lost a commit",
    "event epoch",
    "event approval_decided",
    "event suspended budget",
    "event spawned by a call",
  ];
  expect([...exercised]).toEqual(expect.arrayContaining(essentials));
});

test("a seed gives the same run each time", PATIENT, async () => {
  const exercised = new Set();
  // The names of the data folder and the session are not seeded, and signatures and hashed file names depend on them.
  const runOf = async (seed) =>
    JSON.stringify((await simulate(await planOf(seed), (name) => exercised.add(name))).trace).replace(
      /covey-sim-\w+(\/sessions\/\w+)?|"signature":".*?"|-\w{8}\.txt/g,
      "",
    );
  for (let seed = 1; seed <= 5; seed++) expect(await runOf(seed)).toBe(await runOf(seed));
  // Runs that end at once would be the same too.
  expect([...exercised]).toContain("event spawned by a call");
});

test.each(Object.keys(BUGS))("the simulation catches %s", PATIENT, async (name) => {
  expect(await hunt(BUGS[name])).toContain(BUGS[name].breaks);
});

test("a job survives SIGKILL with nothing lost, doubled or left running", PATIENT, async () => {
  const seen = [];
  await survive(1, (name) => seen.push(name), 3);
  expect(seen).toEqual(expect.arrayContaining(["kill", "finished job"]));
});
