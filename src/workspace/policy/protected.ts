import { existsSync, readFileSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { below, locate } from "../files/paths.ts";

/**
 * Workspace-relative paths whose content runs commands or widens permissions later on.
 * Outside `full` mode, agents can't change them unasked, in any letter case.
 */
export const PROTECTED_PATHS: readonly string[] = [
  ".covey",
  ".mcp.json",
  ".claude",
  ".codex",
  ".opencode",
  ".git/hooks",
  ".git/config",
  ".git/config.worktree",
  ".git/commondir",
  ".husky",
  ".githooks",
];

/** Protected at any depth, since a subfolder can be the workspace of another session. */
const NAMES = new Set(PROTECTED_PATHS.map((path) => path.split("/")[0]));

/** `path` is absolute. Also covers where a protected path links to, and the folder that git takes hooks from. */
export function isProtected(root: string, path: string): boolean {
  const lower = path.toLowerCase();
  const segments = relative(root, path).toLowerCase().split(sep);
  if (segments.some((segment) => NAMES.has(segment))) return true;
  return [...PROTECTED_PATHS, ...hookFolders(root)].some(
    (name) => below(locate(root, name).real.toLowerCase(), lower) !== undefined,
  );
}

function hookFolders(root: string): string[] {
  const config = join(root, ".git", "config");
  if (!existsSync(config)) return [];
  const settings = readFileSync(config, "utf8").matchAll(/^\s*hookspath\s*=\s*"?([^"#;\r\n]+)/gim);
  return [...settings].map(([, folder = ""]) => folder.trim());
}
