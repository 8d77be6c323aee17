/** Translates permission rules from Claude Code's spelling, in which the same text can mean other files. */
import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { Refusal } from "../core/errors.ts";
import { toolsNamed } from "../roles/tool-names.ts";
import { escapeGlob } from "../workspace/files/glob.ts";
import { below } from "../workspace/files/paths.ts";
import { parseRule } from "../workspace/policy/rules.ts";
import type { Settings } from "./settings.ts";

/** Where a rule's paths start. */
export interface Anchors {
  cwd: string;
  /** What a leading `/` stands for: the project's folder, or that of the personal settings. */
  source: string;
  isPersonal?: boolean;
}

const PATH_TOOLS = ["read", "grep", "find", "edit", "write"];

/** Such as `../**`. It is written to mean all but the project, which no rule can say, and would cover the project too. */
const ALL_ABOVE = /^(\.\/)?\.\.(\/\.\.)*(\/\**)*$/;

/** Covey's rules for a deny or ask rule. None if Covey lacks the tool, and undefined if it can't keep the rule. */
export function translateRule(text: string, anchors: Anchors): string[] | undefined {
  const [, name = "", inner] = /^([^\s(]+)\s*(?:\((.*)\))?$/s.exec(text.trim()) ?? [];
  const pattern = inner?.trim();
  const tools = /^(agent|task)$/i.test(name) ? ["spawn_agent", "run_workflow"] : toolsNamed(name);
  if (ALL_ABOVE.test(pattern ?? "")) return undefined;
  const rules = tools?.flatMap((tool) => {
    if (!pattern || pattern === "*") return tool;
    const patterns = PATH_TOOLS.includes(tool) ? pathsOf(pattern, anchors) : [pattern];
    return patterns.map((each) => `${tool}(${tool === "web_fetch" ? each.replace(/^domain:\s*/, "") : each})`);
  });
  return rules?.every(isWellFormed) ? rules : undefined;
}

/** Dependencies, build output and caches, which people deny to save context. A path inside them may be a secret. */
const GENERATED =
  /[(/](node_modules|\.?venv|vendor|dist|build|out|target|\.next|coverage|__pycache__|\.\w*cache)(\/\**)*\)$|\.(pyc|map|min\.js)\)$/;

/**
 * Whether the sandbox keeps a translated deny rule too. Claude Code's path rules are written for the model's own calls,
 * and builds there write and read what they cover. Only the other read rules, which guard secrets, go further here.
 */
export function bindsPrograms(rule: string): boolean {
  return !/^(edit|write)\(/.test(rule) && !(rule.startsWith("read(") && GENERATED.test(rule));
}

/** Gives Covey's own rules their meaning in Claude Code too, where they look as if they were copied from there. */
export function withCopiedRules(settings: Settings, anchors: Anchors): Settings {
  const isCapitalised = (rule: string) => /^[A-Z][a-z]+\(/.test(rule);
  const startsNowhere = (rule: string) => !existsSync(/^(?!bash|escalate)\w+\((\/[\w.-]+)[/)]/i.exec(rule)?.[1] ?? "/");
  const restricting = (rule: string) =>
    isCapitalised(rule) || startsNowhere(rule) ? [rule, ...(translateRule(rule, anchors) ?? [])] : rule;
  const allowing = (rule: string) => {
    if (/^Bash\(.*:\*\)$/.test(rule)) return [rule, rule.replace(/:\*\)$/, " *)")];
    return (isCapitalised(rule) && startsNowhere(rule) && translateRule(rule, anchors)) || rule;
  };
  const { allow, ask, deny } = settings;
  return {
    ...settings,
    allow: allow.flatMap(allowing),
    ask: ask.flatMap(restricting),
    deny: deny.flatMap(restricting),
  };
}

function pathsOf(written: string, { cwd, source, isPersonal }: Anchors): string[] {
  // These patterns are those of `.gitignore`, where a parenthesis is only itself.
  const pattern = written.replace(/(?<!\\)[()]/g, "\\$&");
  if (pattern.startsWith("!") || !pattern.includes("/") || pattern.startsWith("**/")) return [pattern];
  if (/^(?!\.\.?\/|~\/)[^/]+\/(\*\*)?$/.test(pattern)) return [`**/${pattern}`];

  // A folder's name covers all that is in it, and outside the workspace the sandbox hides only a path with no glob.
  const path = pattern.replace(/(?<=[^/])\/\*\*(\/\*)?$/, "");
  if (path.startsWith("//")) return [path.slice(1)];
  if (/^~(\/|$)/.test(path)) return [path];
  // A relative rule also holds in a worker's copy of the project.
  const from = (folder: string) =>
    below(folder, cwd) ? `${relative(cwd, folder) || "."}/${join(".", path)}` : join(escapeGlob(folder), path);
  if (path.startsWith("/")) return [from(source)];
  // The project's author expects its own folder to be the working one.
  return [...new Set([cwd, isPersonal ? cwd : source])].map(from);
}

function isWellFormed(rule: string): boolean {
  try {
    return Boolean(parseRule(rule, "deny"));
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}
