/** A compaction between turns changes the history, and nothing else. */
import { expect, test } from "vitest";
import { latch, next, spawn, start } from "../kit.ts";

const summarising = (script) => (request) =>
  request.system.startsWith("You summarise") ? "Summary." : script(request);

test("a failed run is still failed after a compaction", async () => {
  const { session, model } = await start(
    summarising(({ step }) => (step === 0 ? "Hello." : { error: { status: 400, message: "broken" } })),
  );
  await session.run("hello");
  expect((await session.run("go")).status).toBe("errored");
  await session.compact();
  expect(model.requests.at(-1).system).toMatch(/^You summarise/);
  expect(session.agent("/root").status).toBe("errored");
  expect((await session.run()).status).toBe("errored");
});

test("an interrupted root keeps its mail through a compaction, until a prompt", async () => {
  const held = latch();
  const { session, model } = await start(
    summarising(({ agent, step, last }) => {
      if (agent !== "/root") return held.pass("Found it.");
      return step === 0 && last === "go" ? [spawn("a")] : last;
    }),
  );
  const finished = session.run("go");
  await next(session, ({ type }) => type === "turn_ended");
  await session.agent("/root").interrupt();
  held.open();
  await finished;
  const before = model.requests.length;
  await session.compact();
  expect(model.requests).toHaveLength(before + 1);
  expect((await session.run("go on")).text).toContain("Found it.");
});
