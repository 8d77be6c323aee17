/** The paths that `edit` deny rules cover, for the sandbox to keep from change. */
import { join } from "node:path";
import type { Workspace } from "../../../core/authority.ts";
import { below } from "../../files/paths.ts";
import { lockingRules } from "../../policy/rules.ts";
import { literalPart } from "./allowed.ts";
import { coveredPaths, type Place, placeOf } from "./denied.ts";
import { quarantine, watchPaths } from "./protection.ts";

interface Locked {
  /** They may not exist. */
  paths: string[];
  /** Renames the covered paths that have appeared since, which no mount can prevent. Returns their new names. */
  sweep(): Promise<string[]>;
}

export async function lockedIn(workspace: Workspace, deny: readonly string[], execution: Place): Promise<Locked> {
  const rules = lockingRules(deny);
  if (rules.length === 0) return { paths: [], sweep: async () => [] };
  const { root, origin = root } = workspace;
  const place = placeOf(workspace, execution);
  // A search finds neither links, empty folders nor what is outside the workspace.
  const named = rules
    .map(({ pattern = "" }) => literalPart(pattern, origin))
    .map((path) => (below(origin, path) ? join(root, below(origin, path) ?? "") : path));
  const watch = watchPaths(named.filter((path) => below(root, path)));
  const found = await coveredPaths(rules, place);
  const paths = [...new Set([...named, ...found])];
  return {
    paths,
    async sweep() {
      // Links go first, or the rules would cover what they lead to.
      const renamed = watch.changed().flatMap(quarantine);
      // The command may have been aborted, and this must still be done.
      const now = await coveredPaths(rules, { ...place, signal: undefined }, { most: Number.POSITIVE_INFINITY });
      return [...renamed, ...now.filter((path) => !found.includes(path)).flatMap(quarantine)];
    },
  };
}
