import { expect, test } from "vitest";
import { start } from "../kit.ts";

test("a compaction between runs isn't held to what the last run left, and doesn't hold up the next", async () => {
  const { session } = await start(() => ({ text: "a".repeat(3000), usage: { output_tokens: 9000 } }), {
    budget: 12_000,
  });
  await session.run("One");
  await session.run("Two");
  expect((await session.compact()).suspended).toBeUndefined();
  expect((await session.run("Three")).stop_reason).toBe("done");
});
