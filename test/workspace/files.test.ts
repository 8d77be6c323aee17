import { execFileSync } from "node:child_process";
import { chmodSync, lstatSync, readdirSync, statSync, truncateSync, utimesSync } from "node:fs";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { edit } from "../../src/extensions/coding/tools/edit.ts";
import { find } from "../../src/extensions/coding/tools/find.ts";
import { grep } from "../../src/extensions/coding/tools/grep.ts";
import { read } from "../../src/extensions/coding/tools/read.ts";
import { webFetch } from "../../src/extensions/coding/tools/web-fetch.ts";
import { write } from "../../src/extensions/coding/tools/write.ts";
import { agentIn, scratch } from "./files-fixture.ts";

const change = (old_text, new_text, more) => ({ path: "a", old_text, new_text, ...more });

test("the schemas stay small, since every request carries them", () => {
  const tools = [read, write, edit, grep, find, webFetch];
  const schemas = tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
  expect(JSON.stringify(schemas).length).toBeLessThan(2300);
});

describe("read", () => {
  test("numbers the lines of a range, and says how to read on", async () => {
    const call = agentIn(scratch({ a: "a\nb\nc\nd\n", empty: "" }));
    expect(await call(read, { path: "a" })).toBe("1→a\n2→b\n3→c\n4→d\n");
    expect(await call(read, { path: "a", offset: 2, limit: 2 })).toMatch(/^2→b\n3→c\n\n.*offset=4\./);
    expect(await call(read, { path: "empty" })).toMatch(/empty/);
    await expect(call(read, { path: "a", offset: 5 })).rejects.toThrow("has 4 lines");
  });

  test.each([
    ["one huge line", `first\n${"añ漢😀".repeat(120_000)}\nlast`],
    ["many lines", Array.from({ length: 5000 }, (_, n) => `line ${n}\r\n`).join("")],
  ])("following its hints yields a whole file of %s", async (_, content) => {
    const call = agentIn(scratch({ a: content }));
    let whole = "";
    for (let range = {}; range; ) {
      const page = await call(read, { path: "a", ...range });
      expect(Buffer.byteLength(page)).toBeLessThan(51_000);
      const hint = /\n\[.*offset=(\d+)(?:, column=(\d+))?\.\]$/.exec(page);
      whole += page.slice(0, hint?.index).replace(/^\d+→/gm, "");
      range = hint && { offset: Number(hint[1]), column: Number(hint[2] ?? 0) };
    }
    expect(whole === content).toBe(true);
  });

  test("a column skips nothing of a line that fits in a page", async () => {
    expect(await agentIn(scratch({ a: "short\n" }))(read, { path: "a", column: 3 })).toBe("1→short\n");
  });

  test("opens a file that is larger than memory", async () => {
    const folder = scratch({ a: "line\n".repeat(5000) });
    truncateSync(folder.at("a"), 2 ** 36);
    expect(await agentIn(folder)(read, { path: "a", offset: 3, limit: 1 })).toMatch(/^3→line\n\n.*offset=4/);
  });

  test("knows an image by its content", async () => {
    const png = Buffer.from("89504e470d0a1a0a0000", "hex");
    const call = agentIn(scratch({ shot: png, "fake.png": "text" }));
    const { images } = await call(read, { path: "shot" });
    expect(images).toEqual([{ mediaType: "image/png", data: png.toString("base64") }]);
    expect(await call(read, { path: "fake.png" })).toBe("1→text");
  });

  test("explains what isn't a text file, without hanging", async () => {
    const folder = scratch({ bin: "a\0b", "dir/a": "" });
    execFileSync("mkfifo", [folder.at("pipe")]);
    folder.link("loop", "loop");
    const call = agentIn(folder);
    expect(await call(read, { path: "bin" })).toMatchObject({ failed: true, text: expect.stringMatching(/binary/) });
    await expect(call(read, { path: "dir" })).rejects.toThrow("is a folder");
    await expect(call(read, { path: "gone" })).rejects.toThrow("doesn't exist");
    await expect(call(read, { path: "loop" })).rejects.toThrow("loop of symlinks");
    await expect(call(read, { path: "a/".repeat(5000) })).rejects.toThrow("at most");
    await expect(call(read, { path: "pipe" })).rejects.toThrow("a pipe");
    await expect(call(write, { path: "pipe", content: "" })).rejects.toThrow("a pipe");
    await expect(call(grep, { path: "pipe", pattern: "a" })).rejects.toThrow("neither a file");
  });
});

describe("write", () => {
  test("makes folders, and keeps modes and symlinks", async () => {
    const folder = scratch({ run: "old" });
    chmodSync(folder.at("run"), 0o750);
    folder.link("link", "run");
    const call = agentIn(folder);
    await call(write, { path: "x/y/z", content: "deep" });
    await call(read, { path: "run" });
    await call(write, { path: "link", content: "new" });
    expect([folder.get("x/y/z"), folder.get("run")]).toEqual(["deep", "new"]);
    expect(statSync(folder.at("run")).mode & 0o777).toBe(0o750);
    expect(lstatSync(folder.at("link")).isSymbolicLink()).toBe(true);
    expect(readdirSync(folder.root).sort()).toEqual(["link", "run", "x"]);
    await expect(call(write, { path: "run/a", content: "" })).rejects.toThrow("is a file");
  });

  test("doesn't replace a file that the agent never read, even after an edit", async () => {
    const folder = scratch({ a: "one two" });
    const call = agentIn(folder);
    await expect(call(write, { path: "a", content: "" })).rejects.toThrow("haven't read");
    await call(edit, change("one", "1"));
    await expect(call(write, { path: "a", content: "" })).rejects.toThrow("haven't read");
    expect(folder.get("a")).toBe("1 two");
  });

  test("of two agents that race on a file, the one with the stale view is refused", async () => {
    const folder = scratch({ a: "one two" });
    const [first, second] = [agentIn(folder), agentIn(folder)];
    for (const call of [first, second]) await call(read, { path: "a" });
    const [won, lost] = await Promise.allSettled([
      first(edit, change("one", "ONE")),
      second(write, { path: folder.at("a"), content: "mine" }),
    ]);
    expect(won.status).toBe("fulfilled");
    expect(lost.reason.message).toMatch("changed since you read it");
    await expect(second(edit, change("two", "2"))).rejects.toThrow("changed since");
    await second(read, { path: "a" });
    await second(edit, change("two", "2"));
    expect(folder.get("a")).toBe("ONE 2");
  });

  test("an agent's own changes, and a mere touch, leave its view fresh", async () => {
    const folder = scratch();
    const call = agentIn(folder);
    await call(write, { path: "a", content: `${"x".repeat(2 ** 21)}one` });
    await call(edit, change("one", "two"));
    await call(write, { path: "a", content: "three" });
    utimesSync(folder.at("a"), 1, 1);
    await call(edit, change("three", "four"));
    expect(folder.get("a")).toBe("four");
  });
});

describe("edit", () => {
  test.each([
    ["CRLF", "a\r\nb\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\n"],
    ["CRLF at the end of the file", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
    ["LF, given CRLF", "a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"],
    ["mixed line ends", "a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nb\nnew\nc\nd", "a\r\nb\nnew\r\nc\r\nd\n"],
    ["a BOM", "\xef\xbb\xbfa\n", "\uFEFFa", "b", "\xef\xbb\xbfb\n"],
    ["bytes that aren't UTF-8", "caf\xe9 a \xff", " a ", " b ", "caf\xe9 b \xff"],
    ["dollar signs", "a", "a", "$& $1 $$", "$& $1 $$"],
  ])("keeps %s", async (_, before, from, to, after) => {
    const folder = scratch({ a: Buffer.from(before, "latin1") });
    await agentIn(folder)(edit, change(from, to));
    expect(folder.get("a", "latin1")).toBe(after);
  });

  test("agrees with a plain replacement, under either line end", async () => {
    const folder = scratch();
    const text = (minLength) => fc.string({ unit: fc.constantFrom("a", "é", "è", "\n"), minLength, maxLength: 4 });
    const property = fc.asyncProperty(text(0), text(1), text(0), fc.boolean(), async (around, from, to, crlf) => {
      fc.pre(from !== to);
      const saved = (content) => (crlf ? content.replaceAll("\n", "\r\n") : content);
      const content = `${around}${from}\n${from}${around}`;
      folder.put("a", saved(content));
      await agentIn(folder)(edit, change(from, to, { replace_all: true }));
      expect(folder.get("a")).toBe(saved(content.replaceAll(from, to)));
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test("explains a failed or ambiguous match with the nearest lines", async () => {
    const content = "function f() {\n\treturn total + 1;\n}\nlog(total);\n";
    const folder = scratch({ a: content });
    const call = agentIn(folder);
    await expect(call(edit, change("  return total + 1;\n}", ""))).rejects.toThrow(/whitespace.*\n2→\treturn.*\n3→}/);
    await expect(call(edit, change("return totl + 2;", ""))).rejects.toThrow("2→\treturn total + 1;");
    await expect(call(edit, change("zzzzzzzz", ""))).rejects.toThrow("nor is anything like it");
    await expect(call(edit, change("total", "sum"))).rejects.toThrow(/2 times.*replace_all.*\n2→.*\n4→/);
    await expect(call(edit, change("", "x"))).rejects.toThrow("empty");
    expect(folder.get("a")).toBe(content);
  });
});

describe("text that was copied with read's line numbers", () => {
  test.each([
    ["content", write, { path: "a", content: "1→one\n2→three\nfour\n" }],
    ["content", write, { path: "new", content: "1→one\n2→two\n" }],
    ["old_text", edit, change("2→two", "three")],
    ["new_text", edit, change("two", "2→three")],
  ])("is refused as %s", async (parameter, tool, input) => {
    const folder = scratch({ a: "one\ntwo\n" });
    const call = agentIn(folder);
    await call(read, { path: "a" });
    await expect(call(tool, input)).rejects.toThrow(`${parameter} has read's line numbers`);
    expect(folder.get("a")).toBe("one\ntwo\n");
  });

  test("isn't confused with a numbered table, or with a file that has such lines", async () => {
    const folder = scratch({ a: "1→2\n" });
    const call = agentIn(folder);
    await call(write, { path: "b", content: "1\tapple\n2\tpear\n" });
    await call(edit, change("1→2", "1→3"));
    expect(folder.get("a")).toBe("1→3\n");
  });
});

describe("a name that looks like another", () => {
  const alike = [
    ["a narrow no-break space", "Shot at 9.41\u202fAM/a", "Shot at 9.41 AM/a"],
    ["a decomposed accent", "re\u0301sume\u0301", "résumé"],
    ["a composed accent", "résumé", "re\u0301sume\u0301"],
    ["curly quotes", "Ann’s “notes”", `Ann's "notes"`],
  ];

  test.each(alike)("is found despite %s", async (_, name, typed) => {
    const folder = scratch({ [name]: "one" });
    const call = agentIn(folder);
    expect(await call(read, { path: typed })).toBe("1→one");
    await call(write, { path: typed, content: "two" });
    expect(folder.get(name)).toBe("two");
    expect(await call(grep, { path: typed, pattern: "two" })).toBe(`${name}:1:two`);
    expect(await call(find, { pattern: typed })).toBe(name);
  });

  test.each(alike)("is denied despite %s", async (_, name, typed) => {
    for (const rule of [name, typed]) {
      const call = agentIn(scratch({ [name]: "secret" }), { deny: [`read(${rule})`] });
      for (const path of [name, typed]) await expect(call(read, { path })).rejects.toThrow("deny rule");
      expect(await call(grep, { pattern: "secret" })).toMatch("No matches");
    }
  });

  test("is itself if it exists, and is not guessed between two", async () => {
    const call = agentIn(scratch({ "a\u00a0b": "one", "a\u202fb": "two" }));
    expect(await call(read, { path: "a\u202fb" })).toBe("1→two");
    await expect(call(read, { path: "a b" })).rejects.toThrow("doesn't exist");
  });
});

describe("grep and find", () => {
  const project = {
    ".gitignore": "dist\n*.log\n",
    ".env": "hit secret",
    "b.ts": "one\r\nHit --help\r\nthree\r\n",
    "src/a.ts": "hit",
    "dist/c.ts": "hit",
    "x.log": "hit",
  };

  test.each([[{}], [{ ".git/config": "hit" }]])("list dotfiles, but nothing that git ignores", async (git) => {
    const call = agentIn(scratch({ ...project, ...git }));
    expect(await call(find, { pattern: "**/*" })).toBe(".env\n.gitignore\nb.ts\nsrc/a.ts");
    expect(await call(grep, { pattern: "hit", glob: "*" })).toBe(".env:1:hit secret\nsrc/a.ts:1:hit");
    expect(await call(grep, { pattern: "hit", path: "dist" })).toBe("dist/c.ts:1:hit");
  });

  test("a backspace in a pattern is the edge of a word", async () => {
    const call = agentIn(scratch({ a: "farmer\nfarm\n" }));
    expect(await call(grep, { pattern: "\bfarm\b" })).toBe("a:2:farm");
  });

  test("take globs, paths and options", async () => {
    const folder = scratch(project);
    const call = agentIn(folder);
    expect(await call(find, { pattern: "*.{ts,js}" })).toBe("b.ts\nsrc/a.ts");
    for (const pattern of ["*", "src/*.ts", "./a.ts", folder.at("src/*")]) {
      expect(await call(find, { pattern, path: "src" })).toBe("src/a.ts");
    }
    expect(await call(grep, { pattern: "hit", glob: "!*.ts" })).toBe(".env:1:hit secret");
    expect(await call(grep, { pattern: "^hit.*p$", path: "b.ts", ignore_case: true, context: 1 })).toBe(
      "b.ts:1-one\nb.ts:2:Hit --help\nb.ts:3-three",
    );
  });

  test("never read a pattern as a flag, and explain a bad one", async () => {
    const call = agentIn(scratch({ ...project, "-v": "dash" }));
    expect(await call(grep, { pattern: "--help" })).toBe("b.ts:2:Hit --help");
    expect(await call(grep, { pattern: "dash", path: "-v" })).toBe("-v:1:dash");
    expect(await call(find, { pattern: "--version" })).toMatch("No files");
    await expect(call(grep, { pattern: "f(" })).rejects.toThrow("unclosed group");
  });

  test("bound their output", async () => {
    const call = agentIn(scratch({ many: "hit\n".repeat(1000), wide: "w".repeat(1e6) }));
    expect((await call(grep, { pattern: "hit" })).split("\n").slice(199)).toEqual([
      "many:200:hit",
      expect.stringMatching("more matches"),
    ]);
    expect((await call(grep, { pattern: "w" })).length).toBeLessThan(400);
  });

  test("reveal neither denied files nor the targets of links", async () => {
    const folder = scratch({ ...project, "keys/a\nb": "hit", "keys/c": "hit", "../outside/a": "hit" });
    folder.link("out", folder.outside);
    folder.link("alias", "keys");
    const call = agentIn(folder, { deny: ["read(.env)", "read(keys/**)"] });
    expect(await call(grep, { pattern: "hit" })).toBe("src/a.ts:1:hit");
    expect(await call(find, { pattern: "*" })).toBe(".gitignore\nb.ts\nsrc/a.ts");
    await expect(call(grep, { pattern: "hit", path: "alias" })).rejects.toThrow("deny rule");
  });

  test("ask once for a search outside the workspace", async () => {
    const folder = scratch({ "../outside/a": "hit", "../outside/b": "hit", "../outside/.env": "hit" });
    const call = agentIn(folder, { approves: true, deny: ["read(.env)"] });
    expect(await call(find, { pattern: "*", path: "../outside" })).toBe(`${folder.outside}/a\n${folder.outside}/b`);
    expect(call.asked).toEqual([`read(${folder.outside})`]);
  });

  test("stop when the turn does", async () => {
    const call = agentIn(scratch(project), { signal: AbortSignal.abort(new Error("interrupted")) });
    await expect(call(grep, { pattern: "hit" })).rejects.toThrow("interrupted");
  });
});
