import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { simpleTool, spawn, start } from "../kit.ts";

const NO_QUOTA = { error: { status: 429, code: "insufficient_quota", message: "You exceeded your current quota" } };

test.each(["/root", "/root/a"])("a run is suspended while a tool of %s waits for a supervisor", async (asker) => {
  const download = simpleTool("download", async (_input, context) => {
    await context.authorize({ kind: "network", domain: "localhost" });
    return "Downloaded.";
  });
  let verdict = NO_QUOTA;
  const script = { "/root": [[spawn("a")], "Done."], [asker]: [[call("download")], "Done."], "*": () => verdict };
  const { session } = await start(script, {
    tools: [download],
    roles: [{ name: "boss", description: "Decides." }],
    approve: (question) => session.askSupervisor("boss", question),
  });
  expect((await session.run("Go")).suspended).toMatchObject({ reason: "account" });
  verdict = { text: '{"approved":true,"feedback":"ok"}' };
  expect((await session.run()).stop_reason).toBe("done");
});
