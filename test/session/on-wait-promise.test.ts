import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { start } from "../kit.ts";

test.each([
  call("bash", { command: "echo", run_in_background: true }),
  call("run_workflow", { workflow: "nodes: { a: { run: echo } }" }),
])("with delivery on-wait, $name promises no notification", async (first) => {
  const options = { tools: codingTools(), permissions: "full", delivery: "on-wait" };
  const { session } = await start({ "/root": [[first], ({ last }) => last] }, options);
  expect((await session.run("go")).text).toContain("No notification comes");
});
