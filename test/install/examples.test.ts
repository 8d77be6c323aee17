import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../kit.ts";

/** They import the built package by its name. */
function linesOf(example) {
  const file = join(import.meta.dirname, "../../examples", example);
  const { cwd, env } = scratch();
  return execFileSync(process.execPath, [file], { cwd, env, encoding: "utf8" }).trim().split("\n");
}

test("the fan-out example collects every result", () => {
  expect(linesOf("fan-out.ts").sort()).toEqual([
    "/root/genesis completed: 4 words",
    "/root/hamlet completed: 6 words",
    "/root/moby completed: 3 words",
    "3 requests",
  ]);
});

test("the approval example pays the small refund and not the large one", () => {
  const lines = linesOf("approval.ts");
  expect(lines[0]).toBe("/root asks: A refund of $900 is over the limit.");
  expect(lines.filter((line) => line.startsWith("Refunded"))).toEqual(["Refunded $20 for A-1."]);
});

test("the display example shows the tree, answers an approval and prints the transcript", () => {
  expect(linesOf("display.ts")).toEqual([
    expect.stringMatching(/^\/root: needs approval \(write /),
    "[prompt] Write a note.",
    expect.stringMatching(/^\[text] .*denied: Not today/),
  ]);
});
