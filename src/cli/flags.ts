/** The flags of every command that runs agents. All but a few come from the table of settings. */
import { type Command, Option } from "commander";
import { flagOf, parseSettings, SETTINGS, type Setting, type SettingName } from "../config/settings.ts";
import type { SessionOptions } from "../index.ts";
import { canAskHere, terminalApprover } from "./approvals/approver.ts";

export interface RunFlags extends Partial<Record<SettingName, unknown>> {
  cwd?: string;
  json?: boolean;
  trust?: boolean;
  quiet?: boolean;
}

const NAMES = Object.keys(SETTINGS) as SettingName[];

export function addRunFlags(command: Command): Command {
  command.option("--json", "print one event a line, and last the result").option("--quiet", "show no progress");
  return addSetupFlags(command);
}

/** Adds --cwd, --trust and the flags of the named settings, by default all. */
export function addSetupFlags(command: Command, names = NAMES): Command {
  command.option("--cwd <folder>", "the workspace").option("--trust", "trust this project's config as it is now");
  for (const name of names) {
    const { schema, value, help }: Setting = SETTINGS[name];
    // Commander isn't given the default, since that would then win over variables and config.
    const usual = schema.parse(undefined);
    const note = Array.isArray(usual)
      ? "; can repeat"
      : usual !== undefined && usual !== false
        ? ` (default: ${usual})`
        : "";
    const takes = value && (value.startsWith("[") ? ` ${value}` : ` <${value}>`);
    const option = new Option(flagOf(name) + (takes ?? ""), help + note);
    if (Array.isArray(usual)) option.argParser(repeated);
    command.addOption(option.helpGroup("Settings:"));
  }
  return command;
}

/** Collects the values of a flag that can repeat. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** The flags as session options, with an approver if there is a terminal. The caller adds the tools. */
export function sessionOptions(flags: RunFlags): SessionOptions {
  const settings = parseSettings(Object.fromEntries(NAMES.map((name) => [name, flags[name]])), flagOf);
  const approve = canAskHere() ? terminalApprover() : undefined;
  return { ...settings, cwd: flags.cwd, trust: flags.trust, approve };
}
