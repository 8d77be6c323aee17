import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { next, start } from "../kit.ts";

test.each(["interrupt", "stop"])("after %s, a follow-up tells a child that its background job is gone", async (end) => {
  const job = call("bash", { command: "sleep 600", run_in_background: true });
  const script = { "/root/a": [[job], "Waiting for it.", "Noted."] };
  const { session, lastOf, model } = await start(script, { tools: codingTools(), permissions: "full" });
  const a = session.spawn({ name: "a", message: "go" });
  await next(session, ({ type }) => type === "turn_ended");
  await a[end]();
  await a.wait();
  expect(model.requests).toHaveLength(2);
  await a.followUp("Go on.");
  await a.wait();
  expect(lastOf("/root/a").last).toContain('status="killed"');
});
