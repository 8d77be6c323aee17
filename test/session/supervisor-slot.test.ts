import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { simpleTool, start } from "../kit.ts";

test("a supervisor can decide for a job that holds the last slot", async () => {
  const download = simpleTool("download", async (_input, context) => {
    await context.authorize({ kind: "network", domain: "localhost" });
    return "Downloaded.";
  });
  const script = { "/root/a": [[call("download")], ({ last }) => last], "*": ['{"approved":true,"feedback":"ok"}'] };
  const { session } = await start(script, {
    tools: [download],
    maxRunning: 1,
    roles: [{ name: "boss", description: "Decides." }],
    approve: (question) => session.askSupervisor("boss", question),
  });
  expect((await session.spawn({ name: "a", message: "go" }).wait()).text).toBe("Downloaded.");
});
