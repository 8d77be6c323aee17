/** What `npm run layers` can't see: the types let the kernel read a field that an extension has added. */
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";

const SOURCE = join(import.meta.dirname, "../src");

test("the tree, the loop and the fold use no field or event of an extension", () => {
  const files = globSync(["{tree,agent}/**/*.ts", "core/{fold,pending,approvals,state}.ts"], { cwd: SOURCE });
  const added =
    /\.(worktree|teammate|remote|merge|merging|lastMerge)\b|"(merged|(merge|worktree|item|team|node|workflow|remote)_(?!conflict)\w+)"/;
  expect(files.length).toBeGreaterThan(40);
  expect(files.filter((file) => added.test(readFileSync(join(SOURCE, file), "utf8")))).toEqual([]);
});
