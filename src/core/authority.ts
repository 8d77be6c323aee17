/** From narrowest to widest. */
export const PERMISSION_MODES = ["read-only", "ask", "workspace", "full"] as const;
/** What agents may do without asking. */
export type PermissionMode = (typeof PERMISSION_MODES)[number];

export function narrower(a: PermissionMode, b: PermissionMode = a): PermissionMode {
  return PERMISSION_MODES.indexOf(a) <= PERMISSION_MODES.indexOf(b) ? a : b;
}

/** Where an agent works. All paths are absolute and free of symlinks. */
export interface Workspace {
  root: string;
  /** For a worktree, the session's own workspace. Deny rules hold for a file in both places. */
  origin?: string;
  /** Further folders that file tools may read: saved outputs, skills. */
  readable: string[];
  /** Further paths that shell commands may write: what git needs to commit in a worktree. */
  writable: string[];
}

/** What a tool adds to its request for approval. */
export interface Escalation {
  recommendation?: string;
  evidence?: string[];
  /** With no decision by then, it is denied. Replaces the session's `approvalTimeout`. */
  timeoutMs?: number;
}

/** What a tool call is about to do. */
export type Access =
  /** `found` marks a hit of a search that was allowed, so that only deny rules apply to it. */
  | { kind: "read" | "write"; path: string; found?: true }
  | { kind: "shell"; command: string; escalate?: string }
  | { kind: "network"; domain: string }
  /** A tool of the host or of an MCP server. `ask` is the reason why it wants a decision. */
  | { kind: "call"; mutates: boolean; ask?: string; escalation?: Escalation };

export type Ruling =
  | { verdict: "allow" }
  | { verdict: "deny"; reason: string }
  | {
      verdict: "ask";
      reason: string;
      /** The allow rules that a yes for the whole session adds, such as `bash(npm test)`. */
      rules: string[];
      /** The flags that would allow it, for when nobody can be asked. */
      flag: string;
    };

export interface Scope {
  mode: PermissionMode;
  workspace: Workspace;
  /** Allow rules that the user granted during the session. */
  granted: readonly string[];
}

export interface Policy {
  rule(tool: string, access: Access, scope: Scope): Ruling | Promise<Ruling>;
}
