import { isAbsolute } from "node:path";
import type { Access, Ruling, Scope, Workspace } from "../../core/authority.ts";
import { escapeGlob, unescapeGlob } from "../files/glob.ts";
import { inCheckout, type Location, locate } from "../files/locate.ts";
import { absolute, below } from "../files/paths.ts";
import { isProtected } from "./protected.ts";
import type { Rule } from "./rules.ts";
import { ALLOW, ask, deniedBy, deniedReadOnly, type Rules } from "./ruling.ts";

type FileAccess = Extract<Access, { path: string }>;

export function ruleOnFile(tool: string, access: FileAccess, scope: Scope, rules: Rules): Ruling {
  const { mode, workspace } = scope;
  const { root } = workspace;
  const unrestricted = mode === "full" || access.found;
  if (unrestricted && rules.deny.length === 0) return ALLOW;

  const location = locate(workspace, access.path);
  const { given, real, shown } = location;
  const reads = access.kind === "read";
  const what = `${reads ? "reading" : "writing"} ${shown}`;
  const names = reads ? ["read", tool] : ["edit"];
  // A failed edit quotes the file, so what can't be read can't be edited.
  const denial = findDenial(rules.deny, [...names, "read"], workspace, location);
  if (denial) return deniedBy(denial, what);
  if (unrestricted) return ALLOW;

  const inside = !isAbsolute(shown);
  if (reads && (inside || workspace.readable.some((folder) => below(folder, real)))) return ALLOW;
  if (mode === "read-only") return deniedReadOnly(reads ? `${what}, which is outside the workspace` : what);
  const isGuarded = (path: string) => isProtected(root, path, rules.home);
  const guarded = !reads && (isGuarded(real) || isGuarded(given));
  if (inside && !guarded && mode === "workspace") return ALLOW;

  // Only a rule that spells out a protected path opens it.
  const specific = ({ pattern }: Rule) => !guarded || (pattern && isGuarded(absolute(root, unescapeGlob(pattern))));
  if (rules.allow.some((rule) => names.some(rule.names) && rule.matches(real, root) && specific(rule))) return ALLOW;

  const cause = guarded ? ", which can run commands or widen permissions" : inside ? "" : ", outside the workspace";
  const advice =
    !inside && below("/tmp", real)
      ? " Sandboxed commands have their own copy of /tmp, so use bash for their files."
      : "";
  const name = reads ? "read" : "edit";
  const path = inside ? `./${shown}` : shown;
  return ask(
    scope,
    `${reads ? "Reads" : "Writes"} ${shown}${cause}.${advice}`,
    `${name}(${path})`,
    `${name}(${escapeGlob(path)})`,
  );
}

/** A deny rule covers a path both as it is written and where it leads, and a worktree's copy as it does the original. */
export function findDenial(
  deny: Rule[],
  tools: string[],
  workspace: Workspace,
  { given, real }: Location,
): Rule | undefined {
  const { root, origin = inCheckout(workspace, root) } = workspace;
  const original = (file: string) => inCheckout(workspace, absolute(origin, below(root, file) ?? file));
  const covers = (rule: Rule, file: string) =>
    rule.matches(file, root) || (origin !== root && rule.matches(original(file), origin));
  return deny.find((rule) => tools.some(rule.names) && (covers(rule, real) || covers(rule, given)));
}
