import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { nearest } from "../../src/core/nearest.ts";
import { BUILTIN_ROLES } from "../../src/roles/builtin.ts";
import { loadInstructions, MAX_INSTRUCTION_BYTES } from "../../src/roles/instructions.ts";
import { findRole, listRoles, listSkills } from "../../src/roles/listing.ts";
import { loadSkills } from "../../src/roles/skills.ts";
import { project } from "./project.ts";

const many = (count) =>
  Array.from({ length: count }, (_, n) => ({
    name: `expert-${n}`,
    description: `Knows topic${n}x. ${"语言 ".repeat(90)}`,
  }));

describe("listings", () => {
  test("the built-in roles take under 300 bytes", () => {
    expect(listRoles(BUILTIN_ROLES)).toContain("- reviewer: Checks");
    expect(Buffer.byteLength(listRoles(BUILTIN_ROLES))).toBeLessThan(300);
  });

  test.each([1, 5, 20, 80, 200, 2000])("%i roles or skills are named or counted within the cap", (count) => {
    const skills = many(count).map((skill, n) => ({ ...skill, file: `/p/${n % 9}/skills/${skill.name}/SKILL.md` }));
    for (const text of [listRoles([...BUILTIN_ROLES, ...many(count)]), listSkills(skills)]) {
      const counted = [...text.matchAll(/(\d+) more/g)].reduce((sum, [, more]) => sum + Number(more), 0);
      expect((text.match(/expert-/g)?.length ?? 0) + counted).toBe(count);
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(1200);
    }
  });

  test("a description stays on its line", () => {
    expect(listRoles([{ name: "a", description: "One\n- b: two" }]).split("\n")).toHaveLength(2);
  });

  test("a role is found in any case, and suggested for a typo or a keyword", () => {
    const roles = [...BUILTIN_ROLES, ...many(200)];
    expect(findRole(roles, " Explorer").name).toBe("explorer");
    expect(() => findRole(roles, "reveiwer")).toThrow(/closest:\n- reviewer: Checks/);
    expect(() => findRole(roles, "topic187x")).toThrow(/closest:\n- expert-187: Knows/);
    expect(() => findRole(roles, "zzzz")).toThrow(/- default: /);
  });

  test("nearest gives close words only, best first", () => {
    expect(nearest("GERP", ["write", "grep", "bash"])).toEqual(["grep"]);
    expect(nearest("spawn", ["spawn_agent", "spawns", "read"])).toEqual(["spawns", "spawn_agent"]);
  });
});

test("skills load from their folders, and those left out are reported", async () => {
  const places = project({
    "repo/.agents/skills/pdf/SKILL.md": "\uFEFF---\r\nDescription: Use for: forms\r\n---\r\n",
    "repo/.agents/skills/pdf/sample/SKILL.md": "not a skill",
    "repo/.claude/skills/bare/SKILL.md": "---\nname: bare\n---",
    "repo/.claude/skills/deploy/SKILL.md": "---\ndescription: Ships\ndisable-model-invocation: true\n---",
    "home/.covey/skills/pdf/skill.md": "---\ndescription: Older\n---",
  });
  const { skills, diagnostics } = await loadSkills(places);
  expect(skills).toEqual([
    { name: "pdf", description: "Use for: forms", file: join(places.cwd, ".agents/skills/pdf/SKILL.md") },
  ]);
  expect(diagnostics.map(({ message }) => message).join()).toMatch(/no description.*disable-model.*shadowed/);
  expect(listSkills(skills)).toContain(`In ${places.cwd}/.agents/skills/NAME/SKILL.md:\n- pdf: Use for: forms`);
});

describe("instructions", () => {
  const rules = { allow: [], ask: [], deny: [] };
  const load = (cwd, warnings) => loadInstructions({ cwd, userHome: join(cwd, "nobody"), env: {}, rules }, warnings);

  test("run from the git root down, AGENTS.md before CLAUDE.md", () => {
    const { cwd } = project({
      "AGENTS.md": "above",
      "repo/AGENTS.md": "\uFEFFone\r\ntwo",
      "repo/CLAUDE.md": "beside",
      "repo/app/CLAUDE.md": "three",
    });
    expect(load(join(cwd, "app"), [])).toBe(
      "Instructions from ../AGENTS.md:\none\ntwo\n\nInstructions from ../CLAUDE.md:\nbeside\n\nInstructions from CLAUDE.md:\nthree",
    );
  });

  test("a long file is cut, and leaves room for the others", () => {
    const { cwd } = project({ "repo/AGENTS.md": "é".repeat(50_000), "repo/app/AGENTS.md": "short" });
    const text = load(join(cwd, "app"), []);
    expect(text).toMatch(/é\n\[Cut here[\s\S]*short$/);
    expect(Buffer.byteLength(text)).toBeLessThan(MAX_INSTRUCTION_BYTES + 200);
  });

  test.each([
    ["../private.txt", ""],
    [".git/config", ""],
    [".env", ""],
    ["AGENTS.md", ""],
    ["docs/rules.md", "Instructions from AGENTS.md:\nrules"],
  ])("a link to %s gives %j", (target, expected) => {
    const { cwd } = project({
      "private.txt": "a",
      "repo/.git/config": "b",
      "repo/.env": "c",
      "repo/docs/rules.md": "rules",
    });
    symlinkSync(target, join(cwd, "AGENTS.md"));
    const warnings = [];
    expect([load(cwd, warnings), warnings.length]).toEqual([expected, expected ? 0 : 1]);
  });

  test("a file that isn't UTF-8 is reported, and not sent", () => {
    const { cwd } = project({ "repo/AGENTS.md": Buffer.from("règles", "latin1") });
    const warnings = [];
    expect([load(cwd, warnings), warnings]).toEqual(["", [expect.stringMatching(/AGENTS.md.*UTF-8/)]]);
  });
});
