import { expect, test } from "vitest";
import { latch, start } from "../kit.ts";

test("a compaction that is asked for during the final answer doesn't get a second answer", async () => {
  const held = latch();
  const { session, model } = await start(({ system }) =>
    system.startsWith("You summarise") ? "Summary." : held.pass("The answer."),
  );
  const finished = session.run("go");
  await held.reached;
  const compacted = session.compact();
  held.open();
  await compacted;
  expect((await finished).text).toBe("The answer.");
  await session.run("more");
  expect(model.requests.at(-1).text).toContain("Summary.");
});
