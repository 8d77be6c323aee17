/** Gathers all that a session is given, from options, the environment and files, before anything is written. */

import { realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import type { Approver } from "../core/approvals.ts";
import { type Clock, systemClock } from "../core/clock.ts";
import { type Diagnostic, Refusal } from "../core/errors.ts";
import type { EventHeader, Project } from "../core/events.ts";
import type { Extension } from "../core/extension.ts";
import type { McpServer, Role } from "../core/role.ts";
import type { Environment } from "../core/shell.ts";
import type { TaskKind } from "../core/task.ts";
import type { Tool } from "../core/tool.ts";
import { KEY_VARIABLES } from "../models/catalog.ts";
import { BUILTIN_ROLES } from "../roles/builtin.ts";
import { projectFolders } from "../roles/files.ts";
import { claudeHomeOf } from "../roles/instruction-files.ts";
import { loadInstructions } from "../roles/instructions.ts";
import { loadRoles } from "../roles/load.ts";
import { loadSkills, type Skill } from "../roles/skills.ts";
import { adoptTools } from "../tools/define.ts";
import { bindsPrograms, withCopiedRules } from "./claude-rules.ts";
import { readClaudeSettings } from "./claude-settings.ts";
import { loadExtensions, toolsOf } from "./extensions.ts";
import { type Config, parseServers, readProjectConfig, readUserConfig } from "./files.ts";
import { INSIDE } from "./inside.ts";
import { Models } from "./models.ts";
import { type SessionOptions, settingsAmong } from "./options.ts";
import { homeOf, projectOf } from "./places.ts";
import { findTokens, SHORTEST_SECRET } from "./secrets.ts";
import { mergeSettings, type Settings, settingsFromEnv, withDefaults } from "./settings.ts";
import { isTrusted, splitByTrust, trustRequestsOf, withoutCommands } from "./trust.ts";

export interface Setup {
  home: string;
  cwd: string;
  project: Project;
  /** Has no provider keys, so it is what commands and servers get. */
  env: Environment;
  secrets: string[];
  /** `TEMPORAL_API_KEY`, which `env` lacks too. */
  temporalKey?: string;
  clock: Clock;
  random: () => number;
  settings: Settings;
  /** The deny rules that also hold for the programs that a command starts. */
  sandboxDeny: string[];
  /** The settings that were asked for by name, which a later process starts from. */
  chosen: Partial<Settings>;
  models: Models;
  /** The user's own. Their tools and kinds of task are among the others here. */
  extensions: Extension[];
  tools: Tool[];
  /** `bash` is among `tools`. */
  hasShell: boolean;
  /** Files that the user didn't name may be read. */
  discover: boolean;
  roles: Role[];
  skills: Skill[];
  taskKinds: TaskKind[];
  servers: Record<string, McpServer>;
  /** The host's, and those of files such as `AGENTS.md`. */
  instructions: { host?: string; project?: string };
  approve?: Approver;
  diagnostics: Diagnostic[];
  warnings: string[];
}

const NO_CONFIG: Config = { settings: {}, servers: {}, modules: [] };

const KEYS = [...KEY_VARIABLES, "TEMPORAL_API_KEY"];

export async function loadSetup(options: SessionOptions, before?: EventHeader<"opened">): Promise<Setup> {
  const { env = process.env, clock = systemClock, discover = true } = options;
  const home = homeOf(options);
  const cwd = folderAt(options.cwd ?? before?.cwd ?? ".");
  const bases = { cwd, userHome: env.HOME ?? homedir() };
  const project = projectOf(cwd);
  const warnings: string[] = [];

  const chosen = mergeSettings(before?.settings ?? {}, settingsFromEnv(env), settingsAmong(options));
  const user = discover ? readUserConfig(home) : NO_CONFIG;
  const local = discover ? readProjectConfig(cwd, warnings) : NO_CONFIG;
  const imported = discover ? readClaudeSettings(bases, claudeHomeOf(bases.userHome, env), warnings) : [];
  const anchors = { cwd, source: projectFolders(cwd).at(-1) ?? cwd };
  const { safe, risky } = splitByTrust(local.settings, user.settings, chosen);
  const load = async (trusted: Partial<Settings>, modules: Config["modules"]) => {
    const extensions = await loadExtensions([...user.modules, ...modules], options.extensions);
    const tools = (await Promise.all([adoptTools(options.tools ?? []), ...extensions.map(toolsOf)])).flat();
    const own = withCopiedRules(withDefaults(mergeSettings(user.settings, safe, trusted, chosen)), anchors);
    const settings = { ...own, ...mergeSettings(own, ...imported) };
    const models = new Models({
      settings,
      env,
      clock,
      object: typeof options.model === "string" ? undefined : options.model,
      named: options.models,
      findModel: options.findModel,
      endpoints: before?.endpoints,
      optional: options.modelOptional ?? (before && !before.settings.model),
    });
    const reading = { hostTools: tools.map(({ name }) => name), resolveModel: (name: string) => models.get(name).id };
    const found = discover ? await loadRoles({ ...bases, ...reading }) : { roles: BUILTIN_ROLES, diagnostics: [] };
    const sandboxDeny = settings.deny.filter((rule) => own.deny.includes(rule) || bindsPrograms(rule));
    return { settings, sandboxDeny, models, extensions, tools, ...found };
  };

  const untrusted = await load({}, []);
  const requests = trustRequestsOf(risky, local, untrusted.roles, bases);
  const trusted = isTrusted(home, cwd, requests, { grant: options.trust });
  if (!trusted)
    warnings.push(`Ignored until you trust this project's config with --trust: ${Object.keys(requests).join(", ")}.`);
  // A trusted base URL can make more of the roles' models available, and an extension more of their tools.
  const hasMore = trusted && Object.keys(risky).length + local.modules.length > 0;
  const loaded = hasMore ? await load(risky, local.modules) : untrusted;
  const { settings, sandboxDeny, models, extensions, tools, ...found } = loaded;
  for (const name of before?.extensions ?? []) {
    if (!extensions.some((each) => each.name === name))
      warnings.push(`This session had the extension ${name}, which is not loaded now.`);
  }
  const given = options.roles ? (await import("../roles/given.ts")).checkRoles(options.roles) : [];
  const roles = [...(trusted ? found.roles : withoutCommands(found.roles, bases)), ...given];
  const { skills, diagnostics } = discover ? await loadSkills(bases) : { skills: [], diagnostics: [] };

  return {
    home,
    cwd,
    project,
    env: environmentOf(env, cwd),
    secrets: secretsOf(env, cwd),
    temporalKey: env.TEMPORAL_API_KEY,
    clock,
    random: options.random ?? Math.random,
    settings,
    sandboxDeny,
    chosen,
    models,
    extensions,
    tools,
    hasShell: tools.some(({ name }) => name === "bash"),
    discover,
    roles: [...new Map(roles.map((role) => [role.name.toLowerCase(), role])).values()],
    skills,
    taskKinds: [options, ...extensions].flatMap((each) => each.taskKinds ?? []),
    servers: {
      ...user.servers,
      ...(trusted && local.servers),
      ...parseServers(options.mcpServers, "The option mcpServers"),
    },
    instructions: {
      host: options.instructions,
      project: discover ? loadInstructions({ ...bases, env, rules: settings }, warnings) : undefined,
    },
    approve: options.approve,
    diagnostics: [...found.diagnostics, ...diagnostics],
    warnings,
  };
}

/** The longest come first, since one may hold another. */
function secretsOf(env: Environment, cwd: string): string[] {
  const keys = KEYS.map((name) => env[name]?.trim() ?? "").filter((key) => key.length >= SHORTEST_SECRET);
  return [...new Set([...keys, ...findTokens(env, cwd)])].sort((a, b) => b.length - a.length);
}

function environmentOf(env: Environment, cwd: string): Environment {
  const keyless = Object.entries(env).filter(([name]) => !KEYS.includes(name));
  return { ...Object.fromEntries(keyless), COVEY_WORKSPACE: cwd, [INSIDE]: "1" };
}

function folderAt(path: string): string {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Refusal(`The workspace ${path} is not a folder. Name one with --cwd.`);
  }
  return realpathSync(path);
}
