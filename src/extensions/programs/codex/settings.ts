/** An agent's limits as Codex's own settings. Given as flags, they overrule its config files. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../../core/errors.ts";
import type { Environment } from "../../../core/shell.ts";
import { below, realPath } from "../../../workspace/files/paths.ts";
import { relocatedVariables } from "../../../workspace/shell/copy.ts";
import { stateOf } from "../../../workspace/shell/sandbox/protection.ts";
import type { Invocation } from "../adapter.ts";
import { allows } from "../fit.ts";

const KEY_VARIABLE = "COVEY_CODEX_KEY";

/** Features that start work which no budget sees, or that retry for ever. */
const UNBOUNDED = ["multi_agent", "multi_agent_v2", "goals", "unbounded_connection_retries"];
/** Features that act outside the sandbox. */
const UNCONFINED = ["apps", "plugins", "browser_use", "computer_use", "network_proxy"];

type Value = string | boolean | { [key: string]: Value };

/** `guarded` are the paths that commands mustn't write. */
export async function settingsFor(
  invocation: Invocation,
  guarded: string[],
): Promise<{ args: string[]; env: Environment }> {
  const { turn, restrictions, model, server, env } = invocation;
  const { reasoning } = turn.agent.spec;
  const isFree = restrictions.mode === "full" && !restrictions.tools;
  const off = isFree ? UNBOUNDED : [...UNBOUNDED, ...UNCONFINED];
  const settings: Record<string, Value> = {
    approval_policy: "never",
    default_permissions: isFree ? ":danger-full-access" : "covey",
    permissions: { covey: { filesystem: fileRules(invocation, guarded) } },
    features: Object.fromEntries(off.map((name) => [name, false])),
    mcp_servers: Object.fromEntries((await serversOf(invocation)).map((name) => [name, { enabled: false }])),
    // Only its commands get the worktree's PATH, since Codex itself runs outside its sandbox.
    "shell_environment_policy.set": {
      ...relocatedVariables(env, turn.workspace),
      [KEY_VARIABLE]: "",
      CODEX_API_KEY: "",
    },
    ...(!(restrictions.mode === "full" && allows(restrictions, "web_fetch")) && { web_search: "disabled" }),
    ...(model && { model: server?.modelId ?? model.replace(/^openai\//, "") }),
    ...(reasoning && { model_reasoning_effort: reasoning }),
    ...providerOf(invocation),
  };
  const args = Object.entries(settings).flatMap(([key, value]) => ["--config", `${key}=${toml(value)}`]);
  // Codex's own rule files can let a command out of the sandbox.
  return { args: isFree ? args : ["--ignore-rules", ...args], env: { [KEY_VARIABLE]: server?.key } };
}

/** The file rules of Covey's own sandbox. Of two nested paths, the inner one decides. */
function fileRules({ turn: { workspace }, restrictions, home }: Invocation, guarded: string[]): Record<string, string> {
  const writes = restrictions.mode !== "read-only" && allows(restrictions, "edit");
  const own = [workspace.root, ...workspace.writable];
  // Codex makes a writable folder's `.git` read-only unless a rule names it, and a worktree's is the agent's own.
  const repositories = workspace.writable.map((folder) => join(folder, ".git")).filter((it) => stateOf(it) === "there");
  const all = (paths: string[], access: string) => Object.fromEntries(paths.map((path) => [path, access]));
  // Codex can reopen a path inside a hidden folder only for writing, and a worktree is in the data folder.
  const holdsRoot = (path: string) => below(path, workspace.root) !== undefined;
  // Codex fails on a rule for a link or a missing path, so those are left to the guard.
  const isAtRisk = (path: string) => stateOf(path) === "there" && own.some((folder) => below(folder, path));
  const entries = () => readdirSync(home).map((name) => join(home, name));
  const hidden = holdsRoot(home) && !writes ? entries().filter((path) => !holdsRoot(path)) : [home];
  return {
    ":root": "read",
    ...all(hidden, "deny"),
    ...(writes && {
      ...all([":tmpdir", ...own, ...repositories], "write"),
      ...all(guarded.map((path) => realPath(path)).filter(isAtRisk), "read"),
    }),
  };
}

function providerOf({ server }: Invocation): Record<string, Value> {
  if (!server) return {};
  if (server.isUsual && ["anthropic", "google", "deepseek"].includes(server.provider)) {
    throw new Refusal(`Codex speaks only OpenAI's Responses API, so it can't use a model of ${server.provider}.`);
  }
  const covey = { name: "covey", base_url: server.url, ...(server.key && { env_key: KEY_VARIABLE }) };
  return { model_provider: "covey", model_providers: { covey } };
}

/** MCP servers run outside the sandbox, and one may be Covey itself. They can only be switched off by name. */
async function serversOf({ start }: Invocation): Promise<string[]> {
  await using program = start(["mcp", "list", "--json", "--config", "features.plugins=false"], { stop: "SIGKILL" });
  program.endInput("");
  const text = await program.text();
  if (!text.trimStart().startsWith("[")) throw await program.failure();
  return JSON.parse(text).map(({ name }: { name: string }) => name);
}

/** A JSON string is also a TOML string. */
function toml(value: Value): string {
  if (typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, inner]) => `${JSON.stringify(key)}=${toml(inner)}`)}}`;
}
