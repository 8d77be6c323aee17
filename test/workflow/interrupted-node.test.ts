import { expect, test } from "vitest";
import { latch, next } from "../kit.ts";
import { asked, echo, flow, statuses } from "./kit.ts";

test("a node that was interrupted on purpose stays so when its suspended workflow goes on", async () => {
  const held = latch();
  const first = await flow({ nodes: { a: { prompt: "a" }, b: { prompt: "b" } } }, () => held.pass("late"));
  first.run().catch(() => {});
  await held.reached;
  await Promise.all([next(first.session, ({ type }) => type === "node_ended"), first.session.agent("a").interrupt()]);
  await first.session.close({ suspend: true });

  const { session, model } = await flow(undefined, echo, { places: first.places, resume: "last" });
  expect(statuses(await session.run())).toEqual({ a: "stopped", b: "completed" });
  expect(asked(model)).toEqual(["b"]);
  // Once the workflow has ended, a resume is the wish to try again.
  expect((await session.run()).status).toBe("completed");
});
