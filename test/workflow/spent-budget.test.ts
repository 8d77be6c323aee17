import { expect, test } from "vitest";
import { flow } from "./kit.ts";

test("a follow-up can raise the budget of a node whose workflow ran out of its own", async () => {
  const { session, run } = await flow({ token_budget: 300, nodes: { a: { prompt: "go" } } }, () => "Finished.");
  expect((await run()).nodes.a.status).not.toBe("completed");
  const node = session.agent("/root/a");
  await node.followUp("Go on", { tokenBudget: 100_000 });
  expect(await node.wait()).toMatchObject({ stop_reason: "done", text: "Finished." });
});
