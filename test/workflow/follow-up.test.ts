import { expect, test } from "vitest";
import { latch, next } from "../kit.ts";
import { echo, flow } from "./kit.ts";

test("a follow-up to a finished node survives a resume of its workflow", async () => {
  const held = latch();
  const nodes = { a: { prompt: "a" }, b: { needs: "a", prompt: "b" } };
  const first = await flow({ nodes }, ({ task }) => (task === "a" ? "did a" : held.pass("late")));
  first.run().catch(() => {});
  await next(first.session, ({ type }) => type === "node_ended");
  await first.session.agent("a").followUp("more");
  await first.session.close({ suspend: true });

  const { session } = await flow(undefined, echo, { places: first.places, resume: "last" });
  await session.run();
  expect(await session.agent("a").wait()).toMatchObject({ stop_reason: "done", text: "did more" });
});
