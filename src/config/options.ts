import type { Approver } from "../core/approvals.ts";
import type { Clock } from "../core/clock.ts";
import type { Extension } from "../core/extension.ts";
import type { Model } from "../core/model.ts";
import type { McpServer, Role } from "../core/role.ts";
import type { TaskKind } from "../core/task.ts";
import type { ToolSet } from "../core/tool.ts";
import type { SdkModel } from "../models/catalog.ts";
import type { Places } from "./places.ts";
import { parseSettings, type Settings } from "./settings.ts";

/** What `openSession` takes: every setting, and all that only a program can give. */
export interface SessionOptions extends Places, Partial<Omit<Settings, "model">> {
  /** `provider/id`, or any AI SDK language model. */
  model?: string | SdkModel;
  /** More AI SDK models, under the names by which spawns and roles may ask for them. */
  models?: Record<string, SdkModel>;
  /** @internal Asked first for each model's name, by a host that has providers and credentials of its own. */
  findModel?: (name: string, settings: Settings) => Model | undefined;
  /** Open even with no model and no key, for work that has only commands and functions. */
  modelOptional?: boolean;
  /** The id of a session to reopen, or `last`. */
  resume?: string;
  /** Beside the collaboration tools. Pass `codingTools()` for files and a shell. */
  tools?: ToolSet;
  /** They replace role files of the same name. */
  roles?: Role[];
  /** Servers whose tools all agents share. */
  mcpServers?: Record<string, McpServer>;
  /** They add tools and prompt text, and have a say in calls, spawns and results, after those of the configs. */
  extensions?: Extension[];
  /** Your own kinds of task that can `resume`. */
  taskKinds?: TaskKind[];
  /** Added to every agent's system prompt. */
  instructions?: string;
  /** Decides requests for approval. Without it, whatever needs approval is denied at once. */
  approve?: Approver;
  /** `false`: read no config, role, skill, `AGENTS.md` or `.mcp.json` file. */
  discover?: boolean;
  /** Trust the repository's config as it is now, in later sessions too. */
  trust?: boolean;
  /** For tests: the source of time. */
  clock?: Clock;
  /** For tests: the source of the randomness in ids. */
  random?: () => number;
}

/** All other keys are taken for settings, so that a misspelt one is refused. */
const NOT_SETTINGS: Record<Exclude<keyof SessionOptions, keyof Settings>, true> = {
  home: true,
  cwd: true,
  env: true,
  models: true,
  findModel: true,
  modelOptional: true,
  resume: true,
  tools: true,
  roles: true,
  mcpServers: true,
  extensions: true,
  taskKinds: true,
  instructions: true,
  approve: true,
  discover: true,
  trust: true,
  clock: true,
  random: true,
};

export function settingsAmong({ model, ...options }: SessionOptions): Partial<Settings> {
  const values = Object.fromEntries(Object.entries(options).filter(([key]) => !Object.hasOwn(NOT_SETTINGS, key)));
  return parseSettings(
    { ...values, model: typeof model === "string" ? model : undefined },
    (key) => `The option ${key}`,
    Object.keys(NOT_SETTINGS),
  );
}
