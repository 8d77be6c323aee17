/** Where Claude Code, Codex and Pi keep their instructions. */
import { statSync } from "node:fs";
import { join, relative } from "node:path";
import type { Diagnostic } from "../core/errors.ts";
import type { Environment } from "../core/shell.ts";
import { type Bases, findFiles, projectFolders } from "./files.ts";

export interface InstructionFile {
  path: string;
  /** It is the user's own, so it may lead anywhere. */
  isPersonal: boolean;
  /** It is from a rules folder, so its header may limit it to some paths. */
  isRule?: boolean;
}

const AGENTS = ["AGENTS.override.md", "AGENTS.md"];

export function claudeHomeOf(userHome: string, env: Environment): string {
  return env.CLAUDE_CONFIG_DIR || join(userHome, ".claude");
}

/** From the most general to the most particular: the user's own, then each folder's from the git root down. */
export function findInstructionFiles(bases: Bases, env: Environment, diagnostics: Diagnostic[]): InstructionFile[] {
  const { cwd, userHome } = bases;
  const claude = claudeHomeOf(userHome, env);
  const pick = (names: string[]) => ({ files: names.filter((name) => /\.md$/i.test(name)), descend: true });
  const homeFolders = [relative(userHome, join(claude, "rules"))];
  const rules = findFiles(bases, { folders: [".claude/rules"], homeFolders, pick }, diagnostics);
  const rulesIn = (folder: string) =>
    rules.filter((path) => path.startsWith(join(folder, "rules/"))).map((path) => ({ path, isRule: true }));

  const personal = [
    ...firstOf(env.CODEX_HOME || join(userHome, ".codex"), AGENTS),
    ...firstOf(env.PI_CODING_AGENT_DIR || join(userHome, ".pi/agent"), [...AGENTS, "CLAUDE.md"]),
    ...firstOf(claude, ["CLAUDE.md"]),
    ...rulesIn(claude),
  ];
  const ofProject = projectFolders(cwd)
    .reverse()
    .flatMap((folder) => [
      ...firstOf(folder, AGENTS),
      ...["CLAUDE.md", ".claude/AGENTS.md", ".claude/CLAUDE.md"].flatMap((name) => firstOf(folder, [name])),
      ...rulesIn(join(folder, ".claude")),
      ...firstOf(folder, ["CLAUDE.local.md"]),
    ]);
  return [
    ...personal.map((file) => ({ ...file, isPersonal: true })),
    ...ofProject.map((file) => ({ ...file, isPersonal: false })),
  ];
}

function firstOf(folder: string, names: string[]): { path: string }[] {
  const path = names.map((name) => join(folder, name)).find(isWritten);
  return path ? [{ path }] : [];
}

/** An empty file overrides nothing. One that can't be looked at counts, so that reading it reports the cause. */
function isWritten(path: string): boolean {
  try {
    return Boolean(statSync(path, { throwIfNoEntry: false })?.size);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ENOTDIR";
  }
}
