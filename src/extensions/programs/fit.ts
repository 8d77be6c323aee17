/** Whether another program can be held to an agent's limits. Asked at its spawn, and again before each turn. */
import { basename } from "node:path";
import type { PermissionMode } from "../../core/authority.ts";
import { Refusal } from "../../core/errors.ts";
import type { RunnerChoice } from "../../core/role.ts";
import type { Environment } from "../../core/shell.ts";
import { findProgram } from "../../workspace/shell/process.ts";

const PACKAGES = new Map([
  ["pi", "@earendil-works/pi-coding-agent"],
  ["codex", "@openai/codex"],
  ["opencode", "opencode-ai"],
]);

export interface Restrictions {
  mode: PermissionMode;
  /** The session's rules. */
  ask: readonly string[];
  deny: readonly string[];
  /** The abilities that it may have. Absent: all. */
  tools?: string[];
}

export function allows({ tools }: Restrictions, ability: string): boolean {
  return tools?.includes(ability) ?? true;
}

/** Pi has neither permissions nor a sandbox, so it works with Covey's tools in place of its own. */
export function usesCoveyTools({ kind }: RunnerChoice): boolean {
  return kind === "pi";
}

/** The one ACP agent that Covey knows how to make ask before every call. */
export function isOpencode({ program }: RunnerChoice): boolean {
  return basename(program) === "opencode";
}

/** Throws a `Refusal` if the program can't be held to these limits. */
export function checkFit(runner: RunnerChoice, restrictions: Restrictions): void {
  const obstacle = obstacleTo(runner, restrictions);
  if (obstacle) throw new Refusal(`${runner.program} ${obstacle}. Use a role with the runner covey or pi.`);
}

function obstacleTo(runner: RunnerChoice, restrictions: Restrictions): string | undefined {
  const { mode, ask, deny, tools } = restrictions;
  if (usesCoveyTools(runner) || isOpencode(runner)) return undefined;
  if (deny.length > 0) return `can't be held to the deny rule ${deny[0]}`;
  if (ask.length > 0) return `can't be held to the ask rule ${ask[0]}`;
  if (runner.kind === "acp") {
    if (mode === "read-only") return "can't be held to the read-only permission mode";
    return tools && "can't be held to a list of tools";
  }
  if (mode === "ask") return "can't ask before it acts, as the permission mode ask demands";
  const changers = ["edit", "write", "bash"].filter((name) => allows(restrictions, name));
  const isWhole = mode === "read-only" || changers.length === 3 || changers.every((name) => name === "bash");
  if (allows(restrictions, "read") && isWhole) return undefined;
  return "works through a shell, so its tools must include read, and with edit or write all of edit, write and bash";
}

/** The program's executable. Throws a `Refusal` if it isn't installed. */
export function executableOf({ program }: RunnerChoice, env: Environment): string {
  const file = program.includes("/") ? program : findProgram(program, env);
  if (file) return file;
  const name = PACKAGES.get(program);
  const advice = name ? `Install it with: npm install -g ${name}` : "Install it, or give its full path in the runner.";
  throw new Refusal(`The program ${program} is not on the PATH. ${advice}`);
}
