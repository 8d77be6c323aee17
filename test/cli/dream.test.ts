import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { openSession } from "../../src/index.ts";
import { serve } from "./covey.ts";

test("dream names a shut gate, shows a diff, and follows a run once it is switched on", async () => {
  const { cli, places, server } = await serve(() => "Learning: It builds with make.");
  for (let index = 0; index < 4; index++) {
    await using session = await openSession(places);
    await session.run("go");
  }
  const [memory, shut, dry] = await Promise.all([
    cli("show", "last", "--memory"),
    cli("dream"),
    cli("dream", "--force", "--dry-run"),
  ]);
  expect(memory.stdout).toBe("## Learnings\n- It builds with make.\n");
  expect(shut.stdout).toMatch(/^No dream\. Dreaming is off/);
  expect(dry.stdout).toContain("+- It builds with make.");
  const pages = () => readdirSync(places.home, { recursive: true }).filter((name) => name.endsWith(".dreamt"));
  expect(pages()).toEqual([]);

  expect((await cli("run", "--dream", "go")).code).toBe(0);
  await expect.poll(pages, { timeout: 40_000 }).not.toEqual([]);
  expect((await cli("dream", "--dream")).stdout).toMatch(/24 hours/);
  expect(server.requests).toHaveLength(5);
});
