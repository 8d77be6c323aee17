import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../kit.ts";
import { serve } from "./covey.ts";

test("--rerun runs its node also after a prompt has come between", async () => {
  const { cli, places } = await serve(() => "Hello.", scratch({ "f.yaml": "nodes: { a: { run: echo x >> log } }" }));
  await cli("flow", "run", "f.yaml", "--permissions", "full");
  await cli("resume", "last", "What happened?");
  expect((await cli("resume", "last", "--rerun", "a")).code).toBe(0);
  expect(readFileSync(join(places.cwd, "log"), "utf8")).toBe("x\nx\n");
});
