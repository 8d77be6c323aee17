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
  /** For a git worktree, while its folder is in use. It is never stored. @internal */
  copy?: Copy;
}

/** A worktree's folder, as a copy of the user's checkout. */
export interface Copy {
  /** The top of the worktree. */
  folder: string;
  /** The top of the user's checkout, which installed packages and builds name by its absolute path. */
  checkout: string;
  /**
   * Git folders that the worktree's repositories borrow from. Each `alias` is a symlink to `real`, in a folder that
   * holds only such links. Where the worktree hides the checkout, `real` is mounted there instead.
   */
  lenders: { real: string; alias: string }[];
  /** Files of the checkout that it lacks, because deny rules hide them. */
  withheld?: string[];
  /** Folders of the worktree that Python is to search first, since an environment outside it may name the checkout. */
  importPath?: string[];
  /** For a check without a mount: the files that may differ from the checkout's, from the top. */
  changed?: string[];
  /** Absent where nothing can be mounted: the folder is then complete, and its paths have been corrected. */
  mount?: Mount;
  /**
   * Present while the folder lacks tracked files that only its mount shows. Gives it those, as is needed to rename a
   * folder in it, and for a program that the mount doesn't reach.
   */
  makeWhole?(): Promise<void>;
}

/** The files that a mount adds to a worktree's folder, because they are too large to copy. */
export interface Layer {
  /** The checkout, or the folder of another worktree, which may be mounted itself. */
  source: string;
  /** The files and folders of `source` that show through, from its top. Nothing else of it does. */
  paths: string[];
  /** A frozen copy of tracked files, all of which shows through. */
  backing?: string;
  /** A private folder for the mount's own files, on the same file system as the worktree. */
  scratch: string;
}

/** A worktree's folder over its layer. Commands see the two as one, at the checkout's path. */
export interface Mount extends AsyncDisposable {
  /** Where this process reaches the same files. Writes go through it, so that running commands notice them. */
  top: string;
  /** The start of a command line, under which a program sees the same files at the worktree's folder. */
  enter: string[];
  /** Shows what has changed in the folder or the layer by another way than `top`. Each command does so first. */
  refresh(): Promise<void>;
  /** Hides the backing, once the folder has its files. */
  dropBacking(): Promise<void>;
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
      /** The flags that would allow it, if any would, for when nobody can be asked. */
      flag?: string;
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
