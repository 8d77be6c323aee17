/** What a repository may not do until its user trusts it: start commands, widen authority or redirect a key. */

import { hash } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { namesCommand, type Role } from "../core/role.ts";
import { BUILTIN_ROLES } from "../roles/builtin.ts";
import { withoutAuthority } from "../roles/draft.ts";
import { type Bases, projectFolders } from "../roles/files.ts";
import { fingerprintOf } from "./extensions.ts";
import type { Config } from "./files.ts";
import { SETTINGS, type Setting, type SettingName, type Settings, withDefaults } from "./settings.ts";

/** Splits a repository's settings into those that always apply and those that need trust. */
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
    return setting.needsTrust?.(value, otherwise[key as SettingName]) ? "risky" : "safe";
  });
  return { safe: Object.fromEntries(safe), risky: Object.fromEntries(risky) };
}

/** All that needs trust, under the names by which the user is told of it. */
export function trustRequestsOf(risky: Partial<Settings>, { servers, modules }: Config, roles: Role[], bases: Bases) {
  const requests: Record<string, unknown> = { ...risky };
  for (const [name, server] of Object.entries(servers)) requests[`the MCP server ${name}`] = server;
  for (const module of modules) requests[`the extension ${module.name}`] = fingerprintOf(module);
  for (const { name, mcpServers, runner } of roles.filter((role) => isOfProject(role, bases))) {
    if (mcpServers) requests[`the MCP servers of the role ${name}`] = mcpServers;
    if (namesCommand(runner)) requests[`the role ${name}, which starts ${runner}`] = runner;
  }
  return requests;
}

/** Trust holds for one project and exactly these requests, so it lapses when they change. */
export function isTrusted(home: string, cwd: string, requests: object, { grant }: { grant?: boolean }): boolean {
  if (Object.keys(requests).length === 0) return true;
  const project = projectFolders(cwd).at(-1);
  const file = join(home, "trusted", hash("sha256", JSON.stringify([project, requests])));
  if (grant) {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(file, `${project}\n`, { mode: 0o600 });
  }
  return existsSync(file);
}

/** Drops the commands from an untrusted project's roles. A built-in role that one had replaced gets no tools. */
export function withoutCommands(roles: Role[], bases: Bases): Role[] {
  return roles.flatMap((role) => {
    if (!isOfProject(role, bases)) return role;
    if (!namesCommand(role.runner)) return { ...role, mcpServers: undefined };
    return BUILTIN_ROLES.filter(({ name }) => name === role.name).map(withoutAuthority);
  });
}

/** The user's own files need no trust, even where the home folder is the project. */
function isOfProject({ file }: Role, { cwd, userHome }: Bases): boolean {
  return projectFolders(cwd).some((folder) => folder !== userHome && file?.startsWith(`${join(folder, "/")}.`));
}
