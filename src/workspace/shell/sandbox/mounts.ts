/** Turns the rules for a command into bubblewrap's mounts. */
import type { Stats } from "node:fs";
import { dirname, join } from "node:path";
import type { Copy } from "../../../core/authority.ts";
import { statsOf } from "../../files/entries.ts";
import { below, realPath } from "../../files/paths.ts";
import { withAncestors } from "../../git/paths.ts";
import type { FileRules } from "./jail.ts";

export interface Bind {
  at: string;
  source: string;
  /** `copy` is writable, but only in the session's copy. */
  kind: "hidden" | "read" | "copy" | "write";
}

/** What a command would see if there were no rules. */
export interface BaseMounts {
  /** The prefix under which this process finds the files that bubblewrap sees. */
  root: string;
  binds: Bind[];
  /** The sockets to hide wherever a plain bind would show them. */
  sockets: string[];
}

const READ_ONLY_ROOT: BaseMounts = { root: "", binds: [{ at: "/", source: "/", kind: "read" }], sockets: [] };

/** The mounts by their place. Of two nested ones, the inner decides. */
class MountTable extends Map<string, Bind> {
  add(at: string, kind: Bind["kind"], source = at): void {
    this.set(at, { at, source, kind });
  }

  holding(path: string): Bind {
    return this.get(path) ?? (path === "/" ? { at: "/", source: "/", kind: "read" } : this.holding(dirname(path)));
  }

  /** Adds a mount that shows the same files as before. */
  restrict(path: string, kind: Bind["kind"]): void {
    const { at, source } = this.holding(path);
    this.add(path, kind, join(source, below(at, path) ?? ""));
  }

  outerFirst(): Bind[] {
    return [...this.values()].sort((a, b) => a.at.length - b.at.length);
  }
}

/** Only what exists is mounted on, so nothing appears in a workspace. */
export function mountArguments(rules: FileRules, { root, binds, sockets }: BaseMounts = READ_ONLY_ROOT): string[] {
  const exists = (path: string) => statsOf(root + path);
  const existing = (paths: string[]) => {
    // Resolving a path that is missing takes long, and most protected paths are.
    const found = [...new Set(paths)].filter((path) => statsOf(path) ?? exists(path));
    return found.map((path) => realPath(path)).filter(exists);
  };
  const { copy } = rules;
  const [hidden, writable] = [existing(rules.hidden), existing(rules.writable)];
  const table = new MountTable();

  const replaced = [...hidden, ...writable, ...(copy ? [copy.folder] : [])];
  for (const bind of binds) if (!replaced.some((path) => below(path, bind.at))) table.set(bind.at, bind);
  for (const path of hidden) table.add(path, "hidden");
  for (const path of writable) table.add(path, "write");
  if (copy) table.add(copy.folder, table.holding(copy.folder).kind === "write" ? "write" : "read");
  for (const path of existing(rules.readable)) if (table.holding(path).kind === "hidden") table.add(path, "read");
  for (const path of existing(rules.protected).sort()) protect(table, path);
  for (const path of [...hidden, ...writable]) if (exists(path)?.isDirectory()) pin(table, path);
  if (copy) mountAtCheckout(table, copy);
  for (const socket of existing(sockets)) if (statsOf(root + socket)?.isSocket()) hideSocket(table, socket);

  const mounts: string[][] = [];
  const emptied: string[] = [];
  for (const { at, source, kind } of table.outerFirst()) {
    const parent = table.holding(dirname(at));
    const stats = at === "/" || parent.kind === "hidden" ? undefined : statsIn(root, parent, at);
    const isLenders = copy?.lenders.some(({ alias }) => dirname(alias) === at);
    // A command may have left a link there, to lead the mount astray.
    if (stats?.isSymbolicLink() || (kind === "hidden" && !stats && !isLenders)) table.delete(at);
    else if (kind !== "hidden") mounts.push([kind === "read" ? "--ro-bind-try" : "--bind", source, at]);
    else if (stats?.isDirectory() === false) mounts.push(["--ro-bind", "/dev/null", at]);
    else {
      mounts.push(["--tmpfs", at]);
      emptied.push("--remount-ro", at);
    }
  }
  const [top = [], ...rest] = mounts;
  return [...top, "--dev", "/dev", ...rest.flat(), ...emptied, "--proc", "/proc"];
}

function protect(table: MountTable, path: string): void {
  const { kind } = table.holding(path);
  if (kind !== "write" && kind !== "copy") return;
  table.restrict(path, "read");
  pin(table, path);
}

/** Turns the writable folders above a path into mount points, so that a command can't move the path by renaming one. */
function pin(table: MountTable, path: string): void {
  for (let above = dirname(path); !table.has(above) && table.holding(above).kind === "write"; above = dirname(above)) {
    table.restrict(above, "write");
  }
}

/** Shows the worktree at the checkout's path too, under the same rules. */
function mountAtCheckout(table: MountTable, { folder, checkout, lenders }: Copy): void {
  for (const { at, kind } of table.outerFirst()) {
    const rest = below(checkout, at);
    if (!rest || below(folder, at)) continue;
    if (kind === "hidden") table.add(join(folder, rest), kind);
    else if (kind !== "write") table.delete(at);
  }
  for (const { at, source, kind } of table.outerFirst()) {
    const rest = below(folder, at);
    if (rest) table.add(join(checkout, rest), kind, source);
  }
  for (const { real, alias } of lenders) {
    table.add(dirname(alias), "hidden");
    table.add(alias, "read", real);
  }
}

function hideSocket(table: MountTable, socket: string): void {
  for (const bind of table.outerFirst()) {
    const rest = below(bind.source, socket);
    if (rest && table.holding(join(bind.at, rest)) === bind) table.add(join(bind.at, rest), "hidden");
  }
}

/** What a mount shows at `path`, or the first link on the way there. */
function statsIn(root: string, { at, source }: Bind, path: string): Stats | undefined {
  const rest = below(at, path) ?? "";
  const steps = withAncestors(rest).map((step) => statsOf(root + join(source, step)));
  return steps.find((stats) => stats?.isSymbolicLink()) ?? steps.at(-1);
}
