import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { asked, flow } from "./kit.ts";

test("the nodes that a coordinator adds to the user's workflow count against maxAgents", async () => {
  const script = ({ agent, step, text }) => {
    if (agent !== "/root" || step > 0) return "ok";
    const spawn = (node, needs) =>
      call("spawn_agent", { workflow_id: /\((w\w+)\)/.exec(text)[1], node, needs, message: "Go" });
    return [...["x", "y", "z"].map((node) => spawn(node, [])), spawn("a")];
  };
  const options = { coordinator: true, maxAgents: 2 };
  const { model, run } = await flow({ mode: "guided", nodes: { a: { prompt: "a" } } }, script, options);
  expect((await run()).status).toBe("completed");
  expect(asked(model).filter(Boolean).sort()).toEqual(["a", "x", "y"]);
});
