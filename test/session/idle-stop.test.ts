import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { latch, start } from "../kit.ts";

test("a stopped agent isn't woken by the result of a follow-up that it had sent", async () => {
  const held = latch();
  const { session, requestsOf } = await start({
    "/root/x": ["Here.", () => held.pass("Late.")],
    "/root/a": [[call("followup_task", { target: "/root/x", message: "More" })], "Asked.", "Woken."],
  });
  for (const name of ["x", "a"]) await session.spawn({ name, message: "go" }).wait();
  await session.agent("a").stop();
  held.open();
  await session.run();
  expect((await session.agent("x").wait()).text).toBe("Late.");
  expect(requestsOf("/root/a")).toHaveLength(2);
});

test("a stopped child that is no teammate gives its items back too", async () => {
  const { session } = await start(() => "ok", { team: true });
  await session.spawn({ name: "a", message: "go" }).wait();
  session.team.createItem({ title: "Port", owner: "a" });
  await session.run();
  expect(session.team.items()[0].owner).toBe("/root/a");
  await session.agent("a").stop();
  expect(session.team.items()[0].owner).toBeUndefined();
});
