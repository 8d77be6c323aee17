import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";

// No other check reads the benchmark, which imports from the source.
test("the benchmark loads, and refuses a workload that it lacks", { timeout: 60_000 }, () => {
  const { status, stderr } = spawnSync(process.execPath, ["bench/main.ts", "nothing"], { encoding: "utf8" });
  expect([status, stderr]).toEqual([2, expect.stringContaining("is not --quick, --write or a workload: library")]);
});
