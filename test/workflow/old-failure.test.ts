import { expect, test } from "vitest";
import { latch } from "../kit.ts";
import { BROKEN, flow } from "./kit.ts";

test("a workflow that succeeds on a resume isn't failed by its earlier try in the same run", async () => {
  const held = latch();
  const nodes = { a: { prompt: "a" } };
  const first = await flow({ nodes }, ({ task }) => (task === "a" ? BROKEN : held.pass("late")));
  first.session.spawn({ name: "other", message: "other" });
  first.run().catch(() => {});
  await held.reached;
  await expect
    .poll(() => first.session.tasks.list().some(({ id, status }) => id[0] === "w" && status === "failed"))
    .toBe(true);
  await first.session.close({ suspend: true });
  const { session } = await flow(undefined, () => "ok", { places: first.places, resume: "last" });
  expect(await session.run()).toMatchObject({ status: "completed", counts: { completed: 1 } });
});
