import { describe, expect, test } from "vitest";
import { edit } from "../../src/extensions/coding/tools/edit.ts";
import { grep } from "../../src/extensions/coding/tools/grep.ts";
import { read } from "../../src/extensions/coding/tools/read.ts";
import { write } from "../../src/extensions/coding/tools/write.ts";
import { agentIn, scratch } from "./files-fixture.ts";

const raw = (text) => Buffer.from(text, "latin1");
const change = (old_text, new_text, more) => ({ path: "a", old_text, new_text, ...more });

/** An agent that has read the file `a`. */
async function afterReading(bytes) {
  const folder = scratch({ a: bytes });
  const call = agentIn(folder);
  return { call, shown: await call(read, { path: "a" }), saved: () => folder.get("a", null) };
}

describe.each([
  ["UTF-8 with a BOM", (text) => Buffer.from(`\uFEFF${text}`)],
  ["UTF-16LE", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
  ["UTF-16BE", (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16()],
])("a file in %s with CRLF", (_, encoded) => {
  const bytes = encoded("café\r\n漢 😀\r\n");

  test("is read and searched as text", async () => {
    const { call, shown } = await afterReading(bytes);
    expect(shown).toBe("1→café\r\n2→漢 😀\r\n");
    expect(await call(read, { path: "a", offset: 2 })).toBe("2→漢 😀\r\n");
    expect(await call(grep, { pattern: "^café$" })).toBe("a:1:café");
  });

  test("keeps its form through edit", async () => {
    const { call, saved } = await afterReading(bytes);
    await call(edit, change("café\n", "ö\ncafè\n"));
    expect(saved()).toEqual(encoded("ö\r\ncafè\r\n漢 😀\r\n"));
  });

  test.each(["café\nö\n", "\uFEFFcafé\r\nö\n"])("keeps its form through a write of %j", async (content) => {
    const { call, saved } = await afterReading(bytes);
    expect(await call(write, { path: "a", content })).toMatch("keeps its encoding");
    expect(saved()).toEqual(encoded("café\r\nö\r\n"));
  });
});

test("write leaves each line of a file with mixed line ends its own", async () => {
  const { call, saved } = await afterReading("a\r\nb\n}\r\nc\n}\n");
  await call(write, { path: "a", content: "new\na\nb\n}\nc\n}\n" });
  expect(saved().toString()).toBe("new\na\r\nb\n}\r\nc\n}\n");
});

describe.each([
  ["Latin-1", "name = caf\xe9;\nsize = 1\n"],
  ["Shift-JIS", "name = \x95\x5c\x8e\xa6;\nsize = 1\n"],
  ["UTF-8 with a stray byte", "name = caf\xc3\xa9 \xff;\nsize = 1\n"],
])("a file in %s", (_, content) => {
  test("is read with a note, and searched across its other bytes", async () => {
    const { call, shown } = await afterReading(raw(content));
    expect(shown).toMatch(/2→size = 1\n\n\[The file isn't UTF-8/);
    expect(await call(grep, { pattern: "name.*;" })).toMatch(/^a:1:name/);
  });

  test("keeps its other bytes through an edit in ASCII", async () => {
    const { call, saved } = await afterReading(raw(content));
    await call(edit, change(";\nsize = 1", "\nsize = 2"));
    expect(saved()).toEqual(raw(content.replace(";\nsize = 1", "\nsize = 2")));
  });

  test("refuses a write, and an edit that adds UTF-8", async () => {
    const { call, saved } = await afterReading(raw(content));
    await expect(call(write, { path: "a", content: raw(content).toString() })).rejects.toThrow("isn't UTF-8");
    await expect(call(edit, change("size", "größe"))).rejects.toThrow("isn't UTF-8");
    expect(saved()).toEqual(raw(content));
  });
});

test("edit doesn't take the second byte of a Shift-JIS character for a backslash", async () => {
  const { call } = await afterReading(raw("a\\b \x95\x5c"));
  await expect(call(edit, change("\\", "/", { replace_all: true }))).rejects.toThrow("could split a character");
});

test.each([
  ["UTF-16 with no BOM", Buffer.from("one", "utf16le"), "unknown encoding"],
  ["UTF-32", raw("\xff\xfe\0\0o\0\0\0"), "unknown encoding"],
  ["UTF-16 with half a character", Buffer.from("\uFEFFone\uD800", "utf16le"), "invalid bytes"],
  ["UTF-16 with an odd length", raw("\xff\xfeo\0n"), "invalid bytes"],
])("a file in %s is never changed", async (_, bytes, cause) => {
  const { call, saved } = await afterReading(bytes);
  await expect(call(write, { path: "a", content: "two" })).rejects.toThrow(cause);
  await expect(call(edit, change("o", "a"))).rejects.toThrow(cause);
  expect(saved()).toEqual(bytes);
});
