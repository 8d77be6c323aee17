import type { PermissionMode } from "../../../core/authority.ts";
import type { CommandResult } from "../../../core/shell.ts";

/** The kernel tells only the command what it refused, so the evidence is in the output. */
const SIGNS = [
  {
    pattern: /[:\]] (Read-only file system|Device or resource busy)/i,
    note: (mode: PermissionMode) =>
      mode === "read-only"
        ? "The sandbox blocked a write: only $TMPDIR is writable."
        : "The sandbox blocked a write: only the workspace and $TMPDIR are writable, and not git's or agents' config and hooks.",
  },
  {
    pattern: /Invalid cross-device link/i,
    onFailure: true,
    note: () => "In the sandbox, a folder that holds git hooks is a mount of its own. Use `mv`, then `git add`.",
  },
  {
    pattern: /Network is unreachable|ENETUNREACH|EAI_AGAIN|Could not resolve host|failure in name resolution/i,
    note: () => "The sandbox blocked a connection: only programs that honour HTTPS_PROXY can reach the network.",
  },
  {
    pattern: /ECONNREFUSED|Connection refused|(Couldn't|Could not) connect to server/i,
    onFailure: true,
    note: () => "In the sandbox, localhost has only the servers that this session started as a service.",
  },
  {
    pattern: /EPERM|Operation not permitted/i,
    onFailure: true,
    note: () => "The sandbox may be the cause: it blocks Unix sockets and privileged calls.",
  },
];

export interface Evidence extends Pick<CommandResult, "excerpt" | "exitCode"> {
  /** Why not, by domain. */
  refused: Map<string, string>;
  /** The new names of protected paths that the command created. */
  setAside: string[];
}

/** Tells a model what the sandbox refused, and how to ask. */
export function explainBlocks({ excerpt, exitCode, refused, setAside }: Evidence, mode: PermissionMode): string[] {
  const signs = SIGNS.filter(({ pattern, onFailure }) => (exitCode !== 0 || !onFailure) && pattern.test(excerpt));
  const notes = [
    ...[...refused].map(([domain, reason]) => `The sandbox blocked a connection to ${domain}. ${reason}`),
    ...setAside.map(
      (path) =>
        `The sandbox blocked a new protected path or git setting, and moved it to ${path}. If no command of yours made it, tell the user.`,
    ),
    ...signs.map(({ note }) => note(mode)),
  ];
  if (notes.length === 0) return [];
  if (mode === "read-only") return [...notes, "In read-only mode you can't escalate: report what you need."];
  return [...notes, "To ask for a run outside the sandbox, call bash again with a reason in `escalate`."];
}
