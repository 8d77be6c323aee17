/** Paths whose content runs commands or widens permissions later on. Outside `full` mode, agents can't change them unasked. */
import { existsSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import { entriesOf } from "../files/entries.ts";
import { absolute, below, realPath } from "../files/paths.ts";
import { configValues, repositoryAt } from "../git/folders.ts";

const NAMES = [".covey", ".mcp.json", ".claude", ".codex", ".opencode", ".husky", ".githooks"];

/** In a git folder: what runs commands, and what says where else to look for that. */
const GIT_CONTROLS = ["hooks", "config", "config.worktree", "commondir", "gitdir"];

/** Absolute. They may not exist, and may be outside the workspace. */
export function protectedPaths(root: string): string[] {
  return [...new Set([...NAMES.map((name) => join(root, name)), ...gitPaths(root)])];
}

/** `path` is absolute. Names count at any depth, since a subfolder can be the workspace of another session. */
export function isProtected(root: string, path: string, home?: string): boolean {
  return protectionIn(root, home)(path);
}

/** Like `isProtected`, but reads the disk once for many paths. */
export function protectionIn(root: string, home?: string): (path: string) => boolean {
  // Agents' worktrees are in the data folder.
  const data = home && !below(realPath(home), root) ? [home] : [];
  const folders = [...protectedPaths(root), ...data].map((each) => realPath(each).toLowerCase());
  return (path) => {
    const segments = relative(root, path).toLowerCase().split(sep);
    if (segments.some((segment) => segment === ".git" || NAMES.includes(segment))) return true;
    if (segments.at(-1) === "head" || controlsGit(path)) return true;
    return folders.some((folder) => below(folder, path.toLowerCase()));
  };
}

/** Whether it is a hook or a setting of some repository. With a HEAD, any folder can be a git folder. */
export function controlsGit(path: string): boolean {
  return [path, dirname(path)].some(
    (each) => GIT_CONTROLS.includes(basename(each).toLowerCase()) && existsSync(join(dirname(each), "HEAD")),
  );
}

function gitPaths(root: string): string[] {
  const repository = repositoryAt(root);
  if (!repository) return [];
  const { top, own, shared } = repository;
  const folders = [own, shared, ...submodulesIn(join(own, "modules")), ...submodulesIn(join(shared, "modules"))];
  const configs = new Set([join(shared, "config"), join(own, "config.worktree")]);
  for (const file of configs) {
    for (const included of configValues(file, "path")) configs.add(realPath(absolute(dirname(file), included)));
  }
  const hookFolders = [...configs]
    .flatMap((file) => configValues(file, "hookspath"))
    .map((path) => absolute(top, path));
  const linkedHooks = [join(shared, "hooks"), ...hookFolders].flatMap((folder) =>
    entriesOf(folder).flatMap((entry) => (entry.isSymbolicLink() ? realPath(join(folder, entry.name)) : [])),
  );
  return [
    ...(own === join(top, ".git") ? [] : [join(top, ".git")]),
    ...folders.flatMap((folder) => GIT_CONTROLS.map((name) => join(folder, name))),
    // Other working trees' pointers and config. Where there are none yet, a command may add the first.
    ...[join(shared, "worktrees")].filter(existsSync),
    ...configs,
    ...hookFolders,
    ...linkedHooks,
  ];
}

/** A submodule's name may have slashes in it, and it may have submodules of its own. */
function submodulesIn(folder: string): string[] {
  if (existsSync(join(folder, "config")) && existsSync(join(folder, "HEAD"))) {
    return [folder, ...submodulesIn(join(folder, "modules"))];
  }
  return entriesOf(folder).flatMap((entry) => (entry.isDirectory() ? submodulesIn(join(folder, entry.name)) : []));
}
