import { expect, test } from "vitest";
import { Editor } from "../../src/tui/editor.ts";

function typed(text, ...keys) {
  const editor = new Editor(["older", "newer"]);
  editor.press({ text });
  for (const key of keys) editor.press(key.length === 1 ? { text: key } : { key });
  return editor;
}

test.each([
  ["a👨‍👩‍👧", ["backspace"], "a"],
  ["one two three", ["ctrl-w", "ctrl-a", "ctrl-y"], "threeone two "],
  ["one two", ["alt-b", "ctrl-k", "X"], "one X"],
  ["one\r\ntwo", ["ctrl-u"], "one\n"],
  ["日本語\nabcd", ["up", "X"], "日本X語\nabcd"],
  ["ab\n\ncd", ["up", "up", "down", "X"], "ab\nX\ncd"],
  ["draft", ["up", "up", "up"], "older"],
  ["draft", ["up", "down"], "draft"],
])("%j, then %j, gives %j", (text, keys, result) => {
  expect(typed(text, ...keys).text).toBe(result);
});

test("the cursor follows wide and wrapped text, and a huge paste shows only its end", () => {
  expect(typed("日本語 abc\nde", "left").layout(8, 5)).toEqual({ rows: ["日本語 ", "abc", "de "], x: 1, y: 2 });
  expect(typed("日本語", "left").layout(20, 5)).toMatchObject({ x: 4, y: 0 });
  expect(typed(`${"line\n".repeat(200_000)}end`).layout(20, 2)).toEqual({ rows: ["line", "end "], x: 3, y: 1 });
});
