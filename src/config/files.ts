import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf, Refusal } from "../core/errors.ts";
import type { McpServer } from "../core/role.ts";
import { isMap, plain } from "../core/values.ts";
import { parseJson, projectFolders, readText } from "../roles/files.ts";
import { type ExtensionModule, findModules } from "./extensions.ts";
import { mcpServersSchema, readMcpConfig } from "./mcp-servers.ts";
import { parseSettings, type Settings } from "./settings.ts";

export interface Config {
  settings: Partial<Settings>;
  servers: Record<string, McpServer>;
  modules: ExtensionModule[];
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
  const { servers, ...config } = readConfig(nearest(".covey/config.json"));
  const mcp = readMcpConfig(nearest(".mcp.json"));
  warnings.push(...mcp.diagnostics.map(({ file, line, message }) => `${file}:${line}: ${message}`));
  return { ...config, servers: { ...mcp.servers, ...servers } };
}

/** Servers by name, from a config file or an option, which `label` names. */
export function parseServers(written: unknown, label: string): Record<string, McpServer> {
  const { data, error } = mcpServersSchema.safeParse(written ?? {});
  if (data) return data;
  const [issue] = error.issues;
  throw new Refusal(`${[label, ...(issue?.path ?? [])].join(".")}: ${issue?.message}`);
}

function readConfig(file: string): Config {
  const written = existsSync(file) ? readObject(file) : {};
  const keyOf = (name: string) => Object.keys(written).find((key) => plain(key) === plain(name)) ?? name;
  const [serversKey, modulesKey] = [keyOf("mcpServers"), keyOf("extensions")];
  const { [serversKey]: servers, [modulesKey]: modules, $schema: _, ...values } = written;
  return {
    settings: parseSettings(values, (key) => `${file}: "${key}"`, ["mcpServers", "extensions"]),
    servers: parseServers(servers, `${file}: ${serversKey}`),
    modules: findModules(modules, file),
  };
}

function readObject(file: string): Record<string, unknown> {
  try {
    const value = parseJson(readText(file));
    if (!isMap(value)) throw new Refusal("It must hold one object.");
    return value;
  } catch (error) {
    throw new Refusal(`${file} is not a valid JSON config. ${messageOf(error)}`);
  }
}
