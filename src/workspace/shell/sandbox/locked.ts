/** The paths that `edit` deny rules cover, for the sandbox to keep from change. */
import { basename, join } from "node:path";
import type { Workspace } from "../../../core/authority.ts";
import { below } from "../../files/paths.ts";
import { lockingRules } from "../../policy/rules.ts";
import { literalPart } from "./allowed.ts";
import { coveredPaths, type Place, placeOf } from "./denied.ts";
import { quarantine, watchPaths } from "./protection.ts";

/** Installs make files there that common rules such as `edit(*.pem)` cover by chance, and break without them. */
const DEPENDENCIES = ["node_modules", ".venv", "venv"];

export interface Locked {
  /** They may not exist. */
  paths: string[];
  /** Renames the covered paths that have appeared since, which no mount can prevent. Returns their new names. */
  sweep(): Promise<string[]>;
  /** Hold around a command outside the sandbox, so that the sweep leaves what it creates. */
  exempt?(): Promise<AsyncDisposable>;
}

export async function lockedIn(workspace: Workspace, deny: readonly string[], execution: Place): Promise<Locked> {
  const rules = lockingRules(deny);
  if (rules.length === 0) return { paths: [], sweep: async () => [] };
  const { root, origin = root } = workspace;
  const place = placeOf(workspace, execution);
  // A search finds neither links, empty folders nor what is outside the workspace.
  const named = rules
    .map(({ pattern = "" }) => literalPart(pattern, origin))
    // Git's config and hooks are protected anyway, and git can't work without writing the rest.
    .filter((path) => basename(path) !== ".git")
    .map((path) => (below(origin, path) ? join(root, below(origin, path) ?? "") : path));
  const inside = named.filter((path) => below(root, path));
  const watch = watchPaths(inside);
  const found = await coveredPaths(rules, place, { skip: DEPENDENCIES });
  const trusted = new Set(found);
  // The command may have been aborted, and this must still be done.
  const search = () =>
    coveredPaths(rules, { ...place, signal: undefined }, { skip: DEPENDENCIES, most: Number.POSITIVE_INFINITY });
  return {
    paths: [...new Set([...named, ...found])],
    async sweep() {
      // Links go first, or the rules would cover what they lead to.
      const renamed = watch.changed().flatMap(quarantine);
      return [...renamed, ...(await search()).filter((path) => !trusted.has(path)).flatMap(quarantine)];
    },
    async exempt() {
      const [meanwhile, before] = [watchPaths(inside), new Set(await search())];
      return {
        async [Symbol.asyncDispose]() {
          meanwhile.changed().forEach(watch.permit);
          for (const path of await search()) if (!before.has(path)) trusted.add(path);
        },
      };
    },
  };
}
