import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf, Refusal } from "../../core/errors.ts";
import type { McpServer } from "../../core/role.ts";
import { projectFolders, readText } from "../../roles/files.ts";
import { mcpServersSchema, readMcpConfig } from "../../tools/mcp/config.ts";
import { parseSettings, type Settings } from "./settings.ts";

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
