import { basename, dirname } from "node:path";
import { type Diagnostic, messageOf, Refusal } from "../core/errors.ts";
import { plain } from "../core/values.ts";
import { type Bases, findFiles, readText, type Search } from "./files.ts";
import { yesOrNo } from "./keys.ts";

export interface Skill {
  name: string;
  description: string;
  /** Its `SKILL.md`. */
  file: string;
}

const SKILL_FILES: Search = {
  folders: [".covey/skills", ".claude/skills", ".agents/skills", ".codex/skills", ".opencode/skills"],
  homeFolders: [".config/opencode/skills"],
  pick(names) {
    const files = names.filter((name) => name.toLowerCase() === "skill.md");
    return { files, descend: files.length === 0 };
  },
};

/** Skills follow the precedence of roles. */
export async function loadSkills(bases: Bases): Promise<{ skills: Skill[]; diagnostics: Diagnostic[] }> {
  const diagnostics: Diagnostic[] = [];
  const skills = new Map<string, Skill>();
  for (const file of findFiles(bases, SKILL_FILES, diagnostics)) {
    try {
      const skill = await readSkill(file);
      const first = skills.get(skill.name.toLowerCase());
      if (first) throw new Refusal(`"${skill.name}" is shadowed by ${first.file}.`);
      skills.set(skill.name.toLowerCase(), skill);
    } catch (error) {
      diagnostics.push({ file, line: 1, message: `Skipped. ${messageOf(error)}` });
    }
  }
  return { skills: [...skills.values()], diagnostics };
}

async function readSkill(file: string): Promise<Skill> {
  const { parseMarkdown } = await import("./markdown.ts");
  const { fields } = await parseMarkdown(readText(file));
  const text = (key: string) => {
    const value = fields.find((field) => plain(field.key) === key)?.value;
    return typeof value === "string" ? value.trim() : "";
  };
  if (yesOrNo(text("disablemodelinvocation"))) throw new Refusal("It sets disable-model-invocation.");
  if (!text("description")) throw new Refusal("It has no description, so a model can't tell when to read it.");
  return { name: text("name") || basename(dirname(file)), description: text("description"), file };
}
