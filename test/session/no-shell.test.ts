import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { spawn, start } from "../kit.ts";

const check = "touch made";

test.each([
  spawn("a", { check }),
  call("run_workflow", { workflow: JSON.stringify({ nodes: { a: { prompt: "a", check } } }) }),
])("in a session with no bash tool, $name runs no check", async (first) => {
  const script = { "/root": [[first], "Over.", "Over."], "*": () => "Done." };
  const { session, places, lastOf } = await start(script, { permissions: "full" });
  await session.run("go");
  expect(existsSync(join(places.cwd, "made"))).toBe(false);
  expect(lastOf("/root").text).toContain("This session has no shell");
});

test("the host's own check needs no bash tool", async () => {
  const { session, places } = await start(() => "Done.", { permissions: "full" });
  await session.spawn({ message: "go", check }).wait();
  expect(existsSync(join(places.cwd, "made"))).toBe(true);
});
