/** Adapts a command's working folder, variables and paths to a worktree. */
import { delimiter, join } from "node:path";
import type { Copy, Workspace } from "../../core/authority.ts";
import type { CommandResult, Environment } from "../../core/shell.ts";
import { below } from "../files/paths.ts";

/** A mounted worktree's commands start at the checkout's path, which its packages and builds name. */
export function workingFolderOf({ root, copy }: Workspace): string {
  return copy?.mount ? join(copy.checkout, below(copy.folder, root) ?? "") : root;
}

/** The variables, such as an activated venv's, that must change to point to a worktree that isn't mounted. */
export function relocatedVariables(env: Environment, { copy }: Workspace): Record<string, string> {
  if (!copy || copy.mount) return {};
  const moved = Object.entries(env).map(([name, value = ""]) => [name, relocatedText(value, copy)] as const);
  const changed = Object.fromEntries(moved.filter(([name, value]) => value !== (env[name] ?? "")));
  const { importPath = [] } = copy;
  if (importPath.length === 0) return changed;
  return { ...changed, PYTHONPATH: [changed.PYTHONPATH || env.PYTHONPATH || [], importPath].flat().join(delimiter) };
}

export function relocatedText(text: string, { folder, checkout }: Copy): string {
  return pathReplacer([checkout], folder)(text);
}

/** Replaces whole paths. One may follow a flag, as in `-I/path`, but not a part of a longer path. */
export function pathReplacer(paths: string[], replacement: string): (text: string) => string {
  // The replacement comes first, since it may lie in one of the others.
  const any = [replacement, ...paths].map((path) => path.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
  const whole = new RegExp(`(?=/)(?<![/.~][\\w.-]+|\\.)(?:${any})(?![\\w.-])`, "g");
  return (text) => text.replace(whole, () => replacement);
}

/** On macOS a worktree can't stand in for the checkout, so what names the checkout's path fails. */
export function explainHiddenCheckout({ checkout }: Copy, result: CommandResult, isCheck = false): CommandResult {
  // A tool may take a folder that it can't read for a missing one, and name neither.
  const isSuspect = result.exitCode !== 0 && (isCheck || result.excerpt.includes(checkout));
  const note = `The user's checkout ${checkout} is hidden from this worktree's commands. That is the cause if a package or a build still points there.`;
  return isSuspect ? { ...result, blocked: [note, ...result.blocked] } : result;
}
