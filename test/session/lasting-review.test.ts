import { expect, test } from "vitest";
import { latch, start } from "../kit.ts";

test("work isn't passed unreviewed by a process that lacks its role", async () => {
  const held = latch();
  const roles = [
    { name: "writer", description: "Writes.", reviewer: "critic" },
    { name: "critic", description: "Reviews." },
  ];
  const first = await start({ "/root/a": ["Done."], "*": () => held.pass("late") }, { roles });
  first.session.spawn({ name: "a", role: "writer", message: "go" });
  await held.reached;
  await first.session.close({ suspend: true });

  const { session } = await start(() => '{"approved":false,"feedback":"bad"}', {
    places: first.places,
    resume: "last",
  });
  await session.run();
  expect((await session.agent("a").wait()).status).toBe("errored");
});
