/** Config files, and the trust that a repository needs before its own can start commands or widen authority. */
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, Refusal } from "../core/errors.ts";
import type { McpServer } from "../core/role.ts";
import { projectFolders, readText } from "../roles/files.ts";
import { mcpServersSchema, readMcpConfig } from "../tools/mcp/config.ts";
import { parseSettings, SETTINGS, type Setting, type SettingName, type Settings, withDefaults } from "./settings.ts";

export interface Config {
  settings: Partial<Settings>;
  servers: Record<string, McpServer>;
}

export function readUserConfig(home: string): Config {
  return readConfig(join(home, "config.json"));
}

/** The nearest `.covey/config.json` and `.mcp.json`, from `cwd` up to the git root. */
export function readProjectConfig(cwd: string, warnings: string[]): Config {
  const nearest = (name: string) =>
    projectFolders(cwd)
      .map((folder) => join(folder, name))
      .find(existsSync) ?? join(cwd, name);
  const { settings, servers } = readConfig(nearest(".covey/config.json"));
  const mcp = readMcpConfig(nearest(".mcp.json"));
  warnings.push(...mcp.diagnostics.map(({ file, line, message }) => `${file}:${line}: ${message}`));
  return { settings, servers: { ...mcp.servers, ...servers } };
}

/** Parts a repository's settings into those that always apply and those that need trust. */
export function splitByTrust(
  project: Partial<Settings>,
  user: Partial<Settings>,
  chosen: Partial<Settings>,
): Record<"safe" | "risky", Partial<Settings>> {
  const otherwise = withDefaults(user);
  const { safe = [], risky = [] } = Object.groupBy(Object.entries(project), ([key, value]) => {
    // The model picks the key that goes to the user's base URL.
    if (key === "model" && !chosen.model && (chosen.baseUrl ?? user.baseUrl)) return "risky";
    const setting: Setting = SETTINGS[key as SettingName];
    return setting.needsTrust?.(value as never, otherwise[key as SettingName] as never) ? "risky" : "safe";
  });
  return { safe: Object.fromEntries(safe), risky: Object.fromEntries(risky) };
}

/** Trust is in one project asking for exactly these things, so it lapses when they change. */
export function isTrusted(home: string, cwd: string, asks: unknown, { grant }: { grant?: boolean }): boolean {
  const project = projectFolders(cwd).at(-1);
  const file = join(
    home,
    "trusted",
    createHash("sha256")
      .update(JSON.stringify([project, asks]))
      .digest("hex"),
  );
  if (grant) {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(file, `${project}\n`, { mode: 0o600 });
  }
  return existsSync(file);
}

function readConfig(file: string): Config {
  const { mcpServers = {}, $schema: _, ...values } = existsSync(file) ? readObject(file) : {};
  const servers = mcpServersSchema.safeParse(mcpServers);
  if (!servers.success) {
    const [issue] = servers.error.issues;
    throw new Refusal(`${file}: mcpServers.${issue?.path.join(".")}: ${issue?.message}`);
  }
  return { settings: parseSettings(values, (key) => `${file}: "${key}"`), servers: servers.data };
}

function readObject(file: string): Record<string, unknown> {
  try {
    const value = JSON.parse(readText(file).trim() || "{}");
    if (value?.constructor !== Object) throw new Error("it must hold one object");
    return value;
  } catch (error) {
    throw new Refusal(`${file} is not a valid JSON config: ${messageOf(error)}`);
  }
}
