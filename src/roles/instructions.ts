/** Gathers the instructions that every agent with files gets at its start. */
import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { type Diagnostic, messageOf, Refusal } from "../core/errors.ts";
import type { Environment } from "../core/shell.ts";
import { parseRule, type Side } from "../workspace/policy/rules.ts";
import { type Bases, isWithin, projectFolders, readText } from "./files.ts";
import { findInstructionFiles, type InstructionFile } from "./instruction-files.ts";
import { mentionsIn, parseRuleFile, sectionsOf } from "./instruction-text.ts";

export const MAX_INSTRUCTION_BYTES = 32 * 1024;

const MAX_HOPS = 4;

export interface InstructionOptions extends Bases {
  env: Environment;
  /** The session's permission rules. */
  rules: Record<Side, readonly string[]>;
}

interface Part {
  /** How the model is to name the file. */
  name: string;
  text: string;
  /** An import, a rule or a personal file. These have a limit of their own, so they never cut a project's main files. */
  isExtra: boolean;
}

/** Empty where there are none. */
export function loadInstructions(options: InstructionOptions, warnings: string[]): string {
  const { cwd, userHome, env } = options;
  const diagnostics: Diagnostic[] = [];
  const files = findInstructionFiles(options, env, diagnostics);
  warnings.push(...diagnostics.map(({ file, message }) => `${file}: ${message}`));
  const root = projectFolders(cwd).at(-1) ?? cwd;
  const parts: Part[] = [];
  const conditional: string[] = [];
  const seen = new Set<string>();

  function add(file: InstructionFile, hops: number): void {
    const { path, isPersonal, isRule } = file;
    try {
      const real = realpathSync.native(path);
      if (seen.has(real)) return;
      if (hops > MAX_HOPS) throw new Refusal(`It is more than ${MAX_HOPS} imports deep.`);
      seen.add(real);
      checkReadable(file, real, root, options);
      const text = readText(path).trim();
      const name = isWithin(root, path) ? relative(cwd, path) : path;
      const { body, paths } = isRule ? parseRuleFile(text) : { body: text, paths: undefined };
      if (paths) return void conditional.push(`- ${name}: ${paths}`);
      parts.push({ name, text: body, isExtra: isPersonal || isRule || hops > 0 });
      for (const mention of mentionsIn(body)) {
        const target = mention.startsWith("~/") ? join(userHome, mention.slice(2)) : resolve(dirname(path), mention);
        if (existsSync(target) && statSync(target).isFile()) add({ path: target, isPersonal }, hops + 1);
        else if (/\.md$/i.test(mention)) warnings.push(`${path}: It imports ${mention}, which is missing.`);
      }
    } catch (error) {
      warnings.push(`${path}: Skipped. ${messageOf(error)}`);
    }
  }
  for (const file of files) add(file, 0);

  const blocks = withinLimit(withoutRepeats(parts), warnings);
  if (conditional.length > 0) {
    blocks.push(`Read each of these rules before you work on a file that it is for:\n${conditional.join("\n")}`);
    warnings.push(`Rules with paths (${conditional.length}) are listed for agents to read, and not loaded for them.`);
  }
  return blocks.join("\n\n");
}

/** A repository must not be able to send the model a file that its agents couldn't read unasked. */
function checkReadable(file: InstructionFile, real: string, root: string, { cwd, rules }: InstructionOptions): void {
  const ruleOn = (side: Side, ...paths: string[]) =>
    rules[side].find((text) => {
      const { tool, pattern, matches } = parseRule(text, side);
      return tool === "read" && pattern && paths.some((path) => matches(path, cwd));
    });
  for (const side of ["deny", "ask"] as const) {
    const rule = ruleOn(side, file.path, real);
    if (rule) throw new Refusal(`The ${side} rule ${rule} covers it.`);
  }
  if (/^\.env/i.test(basename(real)) || real.toLowerCase().split(sep).includes(".git")) {
    throw new Refusal("It is an .env file or one of git's, or a link to one.");
  }
  if (!file.isPersonal && !isWithin(realpathSync.native(root), real) && !ruleOn("allow", real)) {
    throw new Refusal(`It leads out of the project. To load it, add the allow rule read(${real}).`);
  }
}

/** One tool's file is often a copy of another's, with a new title or further notes. */
function withoutRepeats(parts: Part[]): Part[] {
  const said = new Set<string>();
  return parts.flatMap(({ text, ...part }, index) => {
    const copied = parts.slice(0, index).find((earlier) => earlier.text && `${text}\n`.startsWith(`${earlier.text}\n`));
    const sections = sectionsOf(text.slice(copied?.text.length));
    const fresh = sections.filter((section) => !said.has(section.trim())).join("");
    // A heading alone still says what the sections below it are about.
    for (const section of sections) if (!/^#.*$/.test(section.trim())) said.add(section.trim());
    return fresh.trim() ? { ...part, text: fresh.trim() } : [];
  });
}

function withinLimit(parts: Part[], warnings: string[]): string[] {
  const files = parts.map(({ text, ...part }) => ({ ...part, bytes: Buffer.from(text), share: 0 }));
  // The smallest take their share first, so that one long file can't crowd out the others.
  for (const group of Map.groupBy(files, ({ isExtra }) => isExtra).values()) {
    let left = MAX_INSTRUCTION_BYTES;
    for (const [index, file] of group.toSorted((a, b) => a.bytes.length - b.bytes.length).entries()) {
      file.share = Math.min(file.bytes.length, Math.floor(left / (group.length - index)));
      left -= file.share;
    }
  }
  const long = files.filter(({ bytes, share }) => share < bytes.length).map(({ name }) => name);
  const more = long.length > 3 ? ` and ${long.length - 3} more` : "";
  if (long.length > 0)
    warnings.push(`Instructions are too long, so agents get only the start of ${long.slice(0, 3).join(", ")}${more}.`);
  return files.map(({ name, bytes, share }) => {
    // As a stream, so that a character cut in half is left out.
    const text = new TextDecoder().decode(bytes.subarray(0, share), { stream: true });
    const cut = share < bytes.length ? "\n[Cut here. Read the file for the rest.]" : "";
    return `Instructions from ${name}:\n${text}${cut}`;
  });
}
