import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadSetup } from "../../src/config/setup.ts";
import { scratch, writeFiles } from "../kit.ts";

async function load(files, personal = {}, optionsFor = (_places) => ({})) {
  const places = scratch(files);
  writeFiles(places.env.HOME, personal);
  const { instructions, warnings } = await loadSetup({ ...places, ...optionsFor(places) });
  return { text: instructions.project, warnings };
}

const marks = (text) => text.match(/<\w+>/g).join("");

test("personal files come first, local ones last, and an override replaces AGENTS.md", async () => {
  const project = {
    "AGENTS.md": "<replaced>",
    "AGENTS.override.md": "<e>",
    "CLAUDE.md": "<f>",
    ".claude/CLAUDE.md": "<g>",
    ".claude/rules/deep/a.md": "---\ndescription: <header>\n---\n<h>",
    "CLAUDE.local.md": "<i>",
  };
  const personal = {
    ".codex/AGENTS.override.md": "",
    ".codex/AGENTS.md": "<a>",
    ".pi/agent/CLAUDE.md": "<b>",
    ".claude/CLAUDE.md": "@~/notes.md",
    "notes.md": "<c>",
    ".claude/rules/a.md": "<d>",
  };
  const { text, warnings } = await load(project, personal);
  expect([marks(text), warnings]).toEqual(["<a><b><c><d><e><f><g><h><i>", []]);
  expect((await load(project, personal, () => ({ discover: false }))).text).toBeUndefined();
});

test.each(["@AGENTS.md\n<b>", "# A\n\n## Tests\n<a>\n<b>", "# Other\n\n## Tests\n<a>\n\n## More\n<b>"])(
  "nothing comes twice when CLAUDE.md is %j",
  async (claude) => {
    expect(marks((await load({ "AGENTS.md": "# A\n\n## Tests\n<a>", "CLAUDE.md": claude })).text)).toBe("<a><b>");
  },
);

test("imports start at their own file, may form a circle, and don't count in code", async () => {
  const { text, warnings } = await load({
    "CLAUDE.md": "See @docs/a.md. Ask @ann about `@no.md`, or me@no.md.\n```\n@no.md\n```\n<!-- @no.md -->\n@gone.md",
    "docs/a.md": "<a> @b.md",
    "docs/b.md": "<b> @../CLAUDE.md",
    "no.md": "<no>",
  });
  expect([marks(text), warnings]).toEqual(["<a><b>", [expect.stringContaining("gone.md, which is missing")]]);
});

test.each([
  ["@key", "deny rule"],
  ["@asked", "ask rule"],
  ["@.env", ".env file"],
  ["@~/private", "out of the project"],
  ["@../user/private", "out of the project"],
  ["@link", "out of the project"],
])("the import %s is refused, and the user is told", async (line, cause) => {
  const settings = JSON.stringify({ permissions: { deny: ["Read(/key)"], ask: ["Read(asked)"] } });
  const files = {
    "CLAUDE.md": line,
    ".claude/settings.json": settings,
    key: "SECRET",
    asked: "SECRET",
    ".env": "SECRET",
  };
  const { text, warnings } = await load(files, { private: "SECRET" }, ({ cwd, env }) => {
    symlinkSync(join(env.HOME, "private"), join(cwd, "link"));
    return {};
  });
  expect(text).not.toContain("SECRET");
  expect(warnings).toEqual([expect.stringContaining(cause)]);
});

test("an allow rule opens an outside file to an import", async () => {
  const allowed = ({ env }) => ({ allow: [`read(${env.HOME}/style.md)`] });
  expect((await load({ "CLAUDE.md": "@~/style.md" }, { "style.md": "<a>" }, allowed)).text).toContain("<a>");
});

test("a rule with paths is listed for the model, and the user is told", async () => {
  const { text, warnings } = await load({
    ".claude/rules/api.md": "---\npaths:\n  - api/**\n  - lib/*\nx: y\n---\n<a>",
  });
  expect(text).toMatch(/^Read each .*\n- .claude\/rules\/api.md: api\/\*\*, lib\/\*$/);
  expect(warnings).toEqual([expect.stringContaining("Rules with paths (1)")]);
});

test("a long import is cut with a warning, and takes nothing from the project's own file", async () => {
  const { text, warnings } = await load({
    "CLAUDE.md": `@a.md ${"x".repeat(30_000)}<a>`,
    "a.md": `${"y".repeat(40_000)}<b>`,
  });
  expect([marks(text), warnings]).toEqual(["<a>", [expect.stringContaining("only the start of a.md.")]]);
});
