/** Gathers all that a session is given, from options, the environment and files, before anything is written. */
import { realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { type Clock, systemClock } from "../core/clock.ts";
import { type Diagnostic, Refusal } from "../core/errors.ts";
import type { Head, Project } from "../core/events.ts";
import { type McpServer, namesCommand, type Role } from "../core/role.ts";
import type { Environment } from "../core/shell.ts";
import type { TaskKind } from "../core/task.ts";
import type { Tool } from "../core/tool.ts";
import { KEY_VARIABLES } from "../models/catalog.ts";
import { BUILTIN_ROLES } from "../roles/builtin.ts";
import { disarmed } from "../roles/draft.ts";
import { projectFolders } from "../roles/files.ts";
import { loadInstructions } from "../roles/instructions.ts";
import { loadRoles } from "../roles/load.ts";
import { loadSkills, type Skill } from "../roles/skills.ts";
import { adoptTools } from "../tools/define.ts";
import type { Approver } from "../tree/approvals.ts";
import { type Config, isTrusted, readProjectConfig, readUserConfig, splitByTrust } from "./config.ts";
import { projectOf, readNotes } from "./memory.ts";
import { Models } from "./models.ts";
import type { SessionOptions } from "./options.ts";
import { mergeSettings, parseSettings, type Settings, settingsFromEnv, withDefaults } from "./settings.ts";
import { homeOf } from "./stored.ts";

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
  /** The settings that were asked for by name, which a later process starts from. */
  chosen: Partial<Settings>;
  models: Models;
  tools: Tool[];
  roles: Role[];
  skills: Skill[];
  taskKinds: TaskKind[];
  servers: Record<string, McpServer>;
  /** The host's, the project's `AGENTS.md`, and the notes from earlier sessions. */
  instructions: { host?: string; project?: string; notes?: string };
  approve?: Approver;
  diagnostics: Diagnostic[];
  warnings: string[];
}

const NO_CONFIG: Config = { settings: {}, servers: {} };

const KEYS = [...KEY_VARIABLES, "TEMPORAL_API_KEY"];

/** Shorter values are placeholders, and would match ordinary text. */
const SHORTEST_SECRET = 16;

export async function gather(options: SessionOptions, before?: Head<"opened">): Promise<Setup> {
  const {
    env = process.env,
    clock = systemClock,
    random = Math.random,
    discover = true,
    approve,
    model,
    ...rest
  } = options;
  const { home: _home, cwd: _cwd, resume: _resume, models: named, tools: toolSet = [], ...more } = rest;
  const {
    roles: ownRoles = [],
    mcpServers,
    instructions,
    trust,
    taskKinds = [],
    findModel,
    modelOptional,
    ...values
  } = more;
  const home = homeOf(options);
  const cwd = folderAt(options.cwd ?? before?.cwd ?? ".");
  const warnings: string[] = [];
  const tools = await adoptTools(toolSet);

  const given = parseSettings(
    { ...values, model: typeof model === "string" ? model : undefined },
    (key) => `The option ${key}`,
  );
  const chosen = mergeSettings(before?.settings ?? {}, settingsFromEnv(env), given);
  const user = discover ? readUserConfig(home) : NO_CONFIG;
  const project = discover ? readProjectConfig(cwd, warnings) : NO_CONFIG;
  const { safe, risky } = splitByTrust(project.settings, user.settings, chosen);
  const settle = (trusted: Partial<Settings>) => {
    const settings = withDefaults(mergeSettings(user.settings, safe, trusted, chosen));
    const object = typeof model === "string" ? undefined : model;
    const endpoints = before?.endpoints;
    const optional = modelOptional ?? (before && !before.settings.model);
    return { settings, models: new Models({ settings, env, clock, object, named, findModel, endpoints, optional }) };
  };

  let { settings, models } = settle({});
  const places = { cwd, home: env.HOME ?? homedir() };
  const hostTools = tools.map(({ name }) => name);
  const findRoles = async () =>
    discover
      ? await loadRoles({ ...places, hostTools, resolveModel: (name) => models.get(name).id })
      : { roles: BUILTIN_ROLES, diagnostics: [] };
  let found = await findRoles();

  const projectRoles = found.roles.filter((role) => role.mcpServers && isOfProject(role, places));
  const commandRoles = found.roles.filter((role) => namesCommand(role.runner) && isOfProject(role, places));
  const asks = {
    ...risky,
    ...Object.fromEntries(Object.entries(project.servers).map(([name, server]) => [`the MCP server ${name}`, server])),
    ...Object.fromEntries(
      projectRoles.map(({ name, mcpServers }) => [`the MCP servers of the role ${name}`, mcpServers]),
    ),
    ...Object.fromEntries(commandRoles.map(({ name, runner }) => [`the role ${name}, which starts ${runner}`, runner])),
  };
  const trusted = Object.keys(asks).length === 0 || isTrusted(home, cwd, asks, { grant: trust });
  if (!trusted) {
    warnings.push(`Ignored until you trust this project's config with --trust: ${Object.keys(asks).join(", ")}.`);
    for (const role of projectRoles) role.mcpServers = undefined;
    const roles = found.roles.filter((role) => !commandRoles.includes(role));
    // Only a built-in role that one of them replaced comes back, and with no tools, as after any skipped file.
    const replaced = BUILTIN_ROLES.filter(({ name }) => commandRoles.some((role) => role.name === name));
    found.roles = [...replaced.map(disarmed), ...roles];
  } else if (Object.keys(risky).length > 0) {
    // A trusted base URL can make more of the roles' models available.
    ({ settings, models } = settle(risky));
    found = await findRoles();
  }

  const { skills, diagnostics } = discover ? await loadSkills(places) : { skills: [], diagnostics: [] };
  return {
    ...{ home, cwd, clock, random, settings, chosen, models, tools, skills, taskKinds, approve, warnings },
    env: {
      ...Object.fromEntries(Object.entries(env).filter(([name]) => !KEYS.includes(name))),
      COVEY_WORKSPACE: cwd,
      // A `covey mcp` that this session starts must not begin a tree outside its limits.
      COVEY_INSIDE: "1",
    },
    temporalKey: env.TEMPORAL_API_KEY,
    secrets: KEYS.map((name) => env[name]?.trim() ?? "").filter((key) => key.length >= SHORTEST_SECRET),
    roles: [...new Map([...found.roles, ...ownRoles].map((role) => [role.name, role])).values()],
    servers: { ...user.servers, ...(trusted && project.servers), ...mcpServers },
    project: projectOf(cwd),
    instructions: {
      host: instructions,
      ...(discover && { project: loadInstructions(cwd), notes: readNotes(home, projectOf(cwd)) }),
    },
    diagnostics: [...found.diagnostics, ...diagnostics],
  };
}

/** The user's own files need no trust, even where the home folder is the project. */
function isOfProject({ file }: Role, { cwd, home }: { cwd: string; home: string }): boolean {
  return projectFolders(cwd).some((folder) => folder !== home && file?.startsWith(`${folder}/.`));
}

function folderAt(path: string): string {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Refusal(`The workspace ${path} is not a folder. Name one with --cwd.`);
  }
  return realpathSync(path);
}
