import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { asked, flow } from "./kit.ts";

test("stopping a suspended workflow stops its agents", async () => {
  const script = ({ agent, step }) =>
    agent === "/root/a" && step === 0 ? { calls: [call("list_agents")], usage: { input_tokens: 20_000 } } : "ok";
  const nodes = { a: { prompt: "a", token_budget: 99_000 } };
  const { session, model, run } = await flow({ nodes }, script, { budget: 20_100 });
  expect((await run()).suspended.reason).toBe("budget");
  await session.tasks.stop(session.tasks.list().find(({ id }) => id.startsWith("w")).id);
  session.setBudget({ budget: 1_000_000 });
  await session.run("something else");
  expect(asked(model).filter(Boolean)).toEqual(["a"]);
  expect(session.agent("a").status).toBe("shutdown");
});
