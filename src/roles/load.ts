import type { Diagnostic } from "../core/errors.ts";
import type { Role } from "../core/role.ts";
import { BUILTIN_ROLES } from "./builtin.ts";
import { type RoleDraft, type RoleOptions, withoutAuthority } from "./draft.ts";
import { type Bases, findFiles, type Search } from "./files.ts";

const ROLE_FILES: Search = {
  folders: [".covey/agents", ".claude/agents", ".codex/agents", ".opencode/agents", ".opencode/agent"],
  homeFolders: [".config/opencode/agents", ".config/opencode/agent"],
  pick: (names) => ({ files: names.filter((name) => /\.(md|toml)$/i.test(name)), descend: true }),
};

/** The built-in roles, then those of the project, then those of the home folder. Of one name, the first file wins. */
export async function loadRoles(options: Bases & RoleOptions): Promise<{ roles: Role[]; diagnostics: Diagnostic[] }> {
  const diagnostics: Diagnostic[] = [];
  const files = findFiles(options, ROLE_FILES, diagnostics);
  if (files.length === 0) return { roles: [...BUILTIN_ROLES], diagnostics };

  const { readRoleFile } = await import("./role-file.ts");
  const drafts: RoleDraft[] = [];
  for (const file of files) drafts.push(await readRoleFile(file, options));

  const roles = new Map(BUILTIN_ROLES.map((role) => [role.name, role]));
  for (const [name, sameName] of Map.groupBy(drafts, ({ role }) => role.name.toLowerCase())) {
    const role = choose(sameName, roles.get(name));
    if (role) roles.set(name, role);
  }
  for (const draft of drafts) {
    checkReviewer(draft, roles);
    for (const diagnostic of draft.diagnostics.sort((a, b) => a.line - b.line)) diagnostics.push(diagnostic);
  }
  return { roles: [...roles.values()], diagnostics };
}

function choose([first, ...shadowed]: RoleDraft[], builtin: Role | undefined): Role | undefined {
  if (!first) return builtin;
  // A skipped file still shadows the others, which could have more tools than its author allowed.
  for (const draft of shadowed) draft.warn(`"${draft.role.name}" is shadowed by ${first.file}.`, draft.lines.name ?? 1);
  if (builtin) {
    const effect = first.disabled ? "leaves without tools" : "replaces";
    first.warn(`It ${effect} the built-in role "${builtin.name}".`, first.lines.name ?? 1);
  }
  if (first.disabled) return builtin && withoutAuthority(builtin);
  return { ...first.finish(), name: builtin?.name ?? first.role.name };
}

function checkReviewer(draft: RoleDraft, roles: Map<string, Role>): void {
  const { reviewer } = draft.role;
  if (reviewer && !roles.has(reviewer.toLowerCase())) {
    draft.warn(`No role is named "${reviewer}", so it can't review this one.`, draft.lines.reviewer);
  }
}
