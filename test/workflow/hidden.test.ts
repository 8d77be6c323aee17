import { expect, test } from "vitest";
import { workflow } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { count, latch, start } from "../kit.ts";

test("a model can't interrupt or merge a node of the host's own workflow", async () => {
  const node = latch();
  const tries = ["interrupt_agent", "merge_agent"].map((tool) => call(tool, { target: "a" }));
  const { session, lastOf } = await start({
    "/root": [tries, () => node.open() ?? "Refused."],
    "/root/a": () => node.pass("Done."),
  });
  const running = session.runWorkflow(workflow("mine").agent("a", { prompt: "Work." }));
  await node.reached;
  await session.run("Meddle.");
  expect(count(lastOf("/root").last, "the user's own work")).toBe(2);
  expect((await running).counts).toMatchObject({ completed: 1 });
});

test("nor can it give such a node more work, which would become part of the node's output", async () => {
  const node = latch();
  const more = { target: "a", message: "Say more." };
  const tries = [call("followup_task", more), call("send_message", { ...more, trigger_turn: true })];
  const { session, lastOf } = await start({
    "/root": [tries, () => node.open() ?? "Refused."],
    "/root/a": [() => node.pass("Done."), "More."],
  });
  const running = session.runWorkflow(workflow("mine").agent("a", { prompt: "Work." }));
  await node.reached;
  await session.run("Meddle.");
  expect(count(lastOf("/root").last, "the user's own work")).toBe(2);
  expect((await running).outputs.a).toBe("Done.");
});
