import { existsSync } from "node:fs";
import type { Access, Ruling, Scope, Workspace } from "../../core/authority.ts";
import { locate, onDisk } from "../files/locate.ts";
import { absolute, isPath } from "../files/paths.ts";
import { findDenial } from "./files.ts";
import type { Rule } from "./rules.ts";
import { ALLOW, ask, deniedBy, deniedReadOnly, type Rules } from "./ruling.ts";
import type { ShellLine } from "./shell-line.ts";
import { literal } from "./wildcard.ts";

export async function ruleOnShell(
  access: Extract<Access, { kind: "shell" }>,
  scope: Scope,
  rules: Rules,
  sandboxed: () => Promise<boolean>,
): Promise<Ruling> {
  const { mode, workspace } = scope;
  const command = access.command.trim();
  const escalates = Boolean(access.escalate);
  const name = escalates ? "escalate" : "bash";
  let parsed: ShellLine | undefined;
  const read = async () => (parsed ??= (await import("./shell-line.ts")).readShellLine(command));

  const deny = rules.deny.filter((rule) => rule.names("bash") || rule.names(name));
  for (const rule of deny) {
    const { variants } = await read();
    if (variants.some((variant) => rule.matches(variant, workspace.root))) return deniedBy(rule, "this command");
  }
  const fileRules = rules.deny.filter((rule) => rule.pattern && (rule.tool === "read" || rule.tool === "edit"));
  const fileDenial = fileRules.length > 0 && deniedFile(await read(), fileRules, workspace);
  if (fileDenial) return fileDenial;

  if (mode === "read-only") {
    if (escalates) return deniedReadOnly("commands outside the sandbox");
    if (!(await sandboxed())) return deniedReadOnly("commands where there is no sandbox. Use read, grep and find");
  }
  const unchecked = deny.length > 0 && (await read()).isUncheckable;
  const reason = unchecked
    ? "Runs a command that can't be checked against the deny rules: it is computed, or has a syntax error."
    : await reasonToAsk();
  if (!reason) return ALLOW;

  const allow = rules.allow.filter((rule) => (escalates ? rule.tool === name : rule.names(name)));
  if (allow.some(({ pattern }) => pattern === literal(command))) return ALLOW;
  if (!unchecked && allow.length > 0 && covers(allow, await read(), workspace.root)) return ALLOW;
  return ask(scope, reason, `${name}(${command})`, `${name}(${literal(command)})`);

  async function reasonToAsk(): Promise<string | undefined> {
    if (mode === "full" || mode === "read-only") return undefined;
    if (escalates) return `Runs a command outside the sandbox: ${access.escalate?.trim().replace(/(?<![.!?])$/, ".")}`;
    if (!(await sandboxed())) return "Runs a command, and there is no sandbox.";
    return mode === "ask" ? "Runs a command." : undefined;
  }
}

function covers(allow: Rule[], { commands, plain, isUncheckable }: ShellLine, root: string): boolean {
  if (allow.some((rule) => rule.pattern === undefined)) return true;
  return plain && !isUncheckable && commands.every((command) => allow.some((rule) => rule.matches(command, root)));
}

/** Catches a denied file that the line names, as in `cat .env`. It can't tell what a program opens by itself. */
function deniedFile({ words, outputs }: ShellLine, deny: Rule[], workspace: Workspace): Ruling | undefined {
  const { root } = workspace;
  for (const word of new Set(words)) {
    const written = outputs.includes(word);
    if (!isPath(word) || !(written || existsSync(onDisk(workspace, absolute(root, word))))) continue;
    const denial = findDenial(deny, written ? ["read", "edit"] : ["read"], workspace, locate(workspace, word));
    if (denial) return deniedBy(denial, `a command that names ${word}`);
  }
  return undefined;
}
