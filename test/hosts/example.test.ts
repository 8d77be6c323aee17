import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../kit.ts";

test("the AI SDK's agent loop delegates, and gets both results", () => {
  const { cwd, env } = scratch();
  const example = join(import.meta.dirname, "../../examples/ai-sdk-root.ts");
  expect(execFileSync(process.execPath, [example], { cwd, env, encoding: "utf8" })).toMatch(/2 of 2 reports.\n$/);
});
