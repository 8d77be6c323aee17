import { stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { markdown } from "../../src/tui/views/markdown.ts";

const drawn = (...args) => markdown(...args).map((row) => stripVTControlCharacters(row).trimEnd());

test("lists hang, tables align wide text, and a link shows its address", () => {
  const source = "3. one two three four five\n   - [x] `a<b`\n\n| A | B |\n|-|-|\n| 名前 | x |\n\n[here](https://a.b)";
  expect(drawn(source, 20)).toEqual([
    ...["3. one two three", "   four five", "   [x] a<b", ""],
    ...["A     B", "───────", "名前  x", "", "here (https://a.b)"],
  ]);
});

test("the end of a long stream looks as it will in the whole answer", () => {
  const source = `${"Some **words**.\n\n".repeat(100)}\`\`\`\n${"# not a heading\n\n".repeat(100)}last`;
  expect(drawn(source, 30, 5).slice(-5)).toEqual(drawn(source, 30).slice(-5));
  expect(drawn(source, 30, 5)).toContain("  # not a heading");
});

test("text that is nested without end is shown as it is", () => {
  const source = `${">".repeat(20_000)}x`;
  expect(drawn(source, 80).join("")).toBe(source);
});
