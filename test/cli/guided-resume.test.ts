import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { scratch } from "../kit.ts";
import { nextIn, serve } from "./covey.ts";

test.each([
  ["fails", { error: { status: 400, message: "broken" } }, 1],
  ["runs out of steps", [call("list_agents")], 3],
])("after a coordinator %s, the command that is offered goes on with its workflow", async (_how, slip, code) => {
  let isWell = false;
  const root = ({ last }) => {
    if (!isWell) return slip;
    const workflow_id = /Ready to start in workflow (w\w+): a/.exec(last.split("Guide the").at(-1))?.[1];
    return workflow_id ? [call("spawn_agent", { workflow_id, node: "a", message: "Go" })] : "All well.";
  };
  const files = { "g.yaml": "mode: guided\nnodes: { a: { prompt: x } }" };
  const { cli } = await serve({ "/root": root, "*": () => "Done." }, scratch(files));
  const first = await cli("flow", "run", "g.yaml", "--max-steps", "3");
  expect(first.code).toBe(code);
  isWell = true;
  expect(await cli(...nextIn(first.stderr))).toMatchObject({ code: 0, stdout: expect.stringContaining("1 completed") });
});
