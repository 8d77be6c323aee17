import { expect, test } from "vitest";
import { approvalText } from "../../src/display/calls.ts";
import { durationOf, shortCount } from "../../src/display/figures.ts";

test("figures never round up past their unit", () => {
  const durations = [-5, 999.9, 9_999, 59_900, 60_000, 125_000, 3_605_000, 90_000_000];
  expect(durations.map(durationOf)).toEqual(["0ms", "999ms", "9.9s", "59s", "1m", "2m 5s", "1h", "1d 1h"]);
  expect([999, 1000, 11_871, 999_950, 10_000_000].map(shortCount)).toEqual(["999", "1k", "11.9k", "1M", "10M"]);
});

test.each([
  ["bash", "echo hi", { command: "echo hi" }, "echo hi"],
  ["bash", "localhost", { command: "./fetch" }, "localhost\n./fetch"],
  ["web_fetch", "localhost", { url: "http://127.0.0.1/moved" }, "localhost\nhttp://127.0.0.1/moved"],
  ["deploy", '{"to":"test"}', { to: "test" }, '{\n  "to": "test"\n}'],
  ["edit", "a.txt", { patch: "x" }, 'a.txt\n{\n  "patch": "x"\n}'],
])("an approval of %s on %s shows what is asked for and the call that asks", (tool, subject, input, shown) => {
  const text = approvalText({ agent: "/root", tool, subject, reason: "Why.", rules: [] }, input);
  expect(text).toMatchObject({ subject: shown, choices: [{ verdict: "once" }, { verdict: "deny" }] });
});
