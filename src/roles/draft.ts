import { narrower, type PermissionMode } from "../core/authority.ts";
import type { Diagnostic } from "../core/errors.ts";
import { matches, type Role } from "../core/role.ts";

export interface RoleOptions {
  /** Turns a model as written into `provider/id`. If it throws, the role inherits its parent's, with a diagnostic. */
  resolveModel?(model: string): string;
  /** The names of the host's own tools, which role files may then list. */
  hostTools?: readonly string[];
}

/** A role while its file is read. Its authority only ever shrinks, so the order of the keys can't widen it. */
export class RoleDraft {
  readonly role: Role;
  readonly options: RoleOptions;
  readonly diagnostics: Diagnostic[] = [];
  readonly file: string;
  /** The line that is being read. */
  line = 1;
  /** Where each setting was found. */
  readonly lines: Record<string, number> = {};
  disabled = false;
  hasNoTools = false;

  constructor(file: string, name: string, options: RoleOptions) {
    this.role = { name, description: "", file };
    this.file = file;
    this.options = options;
  }

  warn(message: string, line = this.line): void {
    this.diagnostics.push({ file: this.file, line, message });
  }

  /** Used when a restriction can't be read: a role with no tools is never wider than its author meant. */
  removeAllTools(cause: string, line = this.line): void {
    this.warn(`${cause} The role has no tools until this is fixed.`, line);
    this.hasNoTools = true;
  }

  allowOnly(tools: string[]): void {
    const before = this.role.tools ?? ["*"];
    const both = [...tools.filter((tool) => matches(before, tool)), ...before.filter((tool) => matches(tools, tool))];
    this.role.tools = [...new Set(both)];
  }

  deny(tools: string[]): void {
    // A workflow is another way to start agents.
    const denied = tools.includes("spawn_agent") ? [...tools, "run_workflow"] : tools;
    if (denied.length > 0) this.role.withoutTools = [...new Set([...(this.role.withoutTools ?? []), ...denied])];
  }

  narrow(mode: PermissionMode): void {
    if (mode !== "full") this.role.permissions = narrower(mode, this.role.permissions);
  }

  finish(): Role {
    if (this.hasNoTools) return withoutAuthority(this.role);
    const { tools, withoutTools = [] } = this.role;
    return tools ? { ...this.role, tools: tools.filter((tool) => !matches(withoutTools, tool)) } : this.role;
  }
}

/** The role with no tools, no MCP servers and read-only permissions. */
export function withoutAuthority({ mcpServers: _, ...role }: Role): Role {
  return { ...role, tools: [], permissions: "read-only" };
}
