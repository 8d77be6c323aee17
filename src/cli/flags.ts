/** The flags of every command that runs agents. All but a few come from the table of settings. */
import { type Command, Option } from "commander";
import type { SessionOptions } from "../session/options.ts";
import { flagOf, parseSettings, SETTINGS, type Setting, type SettingName } from "../session/settings.ts";

export interface RunFlags extends Partial<Record<SettingName, unknown>> {
  cwd?: string;
  json?: boolean;
  trust?: boolean;
  quiet?: boolean;
}

const NAMES = Object.keys(SETTINGS) as SettingName[];

export function addRunFlags(command: Command): Command {
  command
    .option("--cwd <folder>", "the workspace")
    .option("--json", "print one event a line, and last the result")
    .option("--quiet", "show no progress")
    .option("--trust", "trust this project's config as it is now")
    .helpOption("-h, --help", "show this help");
  return addSettingFlags(command.optionsGroup("Settings:"), NAMES);
}

export function addSettingFlags(command: Command, names: SettingName[]): Command {
  for (const name of names) {
    const { schema, value, help }: Setting = SETTINGS[name];
    // Commander isn't given the default, since that would then win over variables and config.
    const usual = schema.parse(undefined);
    const note = Array.isArray(usual) ? "; can repeat" : value && usual !== undefined ? ` (default: ${usual})` : "";
    const option = new Option(value ? `${flagOf(name)} <${value}>` : flagOf(name), help + note);
    if (Array.isArray(usual)) option.argParser((rule, earlier: string[] = []) => [...earlier, rule]);
    command.addOption(option);
  }
  return command;
}

/** On a terminal they include an approver. Tools are the caller's to add. */
export function sessionOptions(flags: RunFlags): SessionOptions {
  const settings = parseSettings(Object.fromEntries(NAMES.map((name) => [name, flags[name]])), flagOf);
  return { ...settings, cwd: flags.cwd, trust: flags.trust };
}
