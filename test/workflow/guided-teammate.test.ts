import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { flow } from "./kit.ts";

test("plan_required on a guided node is refused, not dropped", async () => {
  const node = ({ text }) => ({ workflow_id: /\((w\w+)\)/.exec(text)[1], node: "a", message: "Go" });
  const script = {
    "/root": [(request) => [call("spawn_agent", { ...node(request), plan_required: true })], "over"],
    "*": [[call("write", { path: "made", content: "" })], "done"],
  };
  const options = { coordinator: true, team: true, tools: codingTools() };
  const { places, run, lastOf } = await flow({ mode: "guided", nodes: { a: { prompt: "a" } } }, script, options);
  await run();
  expect(existsSync(join(places.cwd, "made"))).toBe(false);
  expect(lastOf("/root").text).toContain("can't be a teammate");
});
