/**
 * Workarounds for pnpm and uv, which notice what no mount or copy can preserve: a file's device, and its change time.
 */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Workspace } from "../../core/authority.ts";
import type { Environment } from "../../core/shell.ts";
import { raw, readable, readRawFile } from "../git/paths.ts";

const UV_INSTALLS = /\buvx\b|\buv\b.*\s(add|remove|lock|sync|pip|tool|install|build|venv|--with\S*)(\s|$)/;

/**
 * No hard link leads from one mount to another. Left to itself, pnpm would then choose another store, and refuse the
 * packages that came from the first. Told which to use, it copies from it.
 */
export function pnpmStore({ root, copy }: Workspace, command: string): Environment {
  // npm warns of a setting that it doesn't know.
  if (!command.includes("pnpm")) return {};
  const record = readRawFile(raw(join(copy?.checkout ?? root, "node_modules/.modules.yaml")));
  const [, store] = /^\s*"?storeDir"?: "?(\/[^"\0\n]+)\/v\d+"?,?$/m.exec(record ?? "") ?? [];
  // The name changed with pnpm 11.
  return store ? { npm_config_store_dir: readable(store), pnpm_config_store_dir: readable(store) } : {};
}

/**
 * uv takes a copied `pyproject.toml` for a changed one, and asks the registry before it builds the project again. Its
 * cache has all that this needs, unless the work has changed the dependencies or the command asks for more.
 */
export function uvOffline({ root, origin, copy }: Workspace, command: string): Environment {
  if (!copy || UV_INSTALLS.test(command)) return {};
  const lockIn = (folder: string) => readRawFile(raw(join(folder, "uv.lock")), Number.POSITIVE_INFINITY);
  const isInstalled = ([own, users]: [string, string]) =>
    existsSync(join(users, ".venv")) && lockIn(own) !== undefined && lockIn(own) === lockIn(users);
  const projects: [string, string][] = [
    [copy.folder, copy.checkout],
    [root, origin ?? copy.checkout],
  ];
  return projects.some(isInstalled) ? { UV_OFFLINE: "1" } : {};
}
