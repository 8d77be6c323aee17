import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { start } from "../kit.ts";

test("a node can't wait for the workflow that waits for it", async () => {
  const { session } = await start({
    "/root": [[call("run_workflow", { workflow: "nodes:\n  a: {prompt: first}" })], "Waiting.", ({ last }) => last],
    "/root/a": [({ text }) => [call("wait_agent", { targets: [/from="(\w+)"/.exec(text)[1]] })], ({ last }) => last],
  });
  expect((await session.run("go")).text).toContain("Deadlock");
});
