/** Tells a model what the sandbox refused, and how to ask. */
import { existsSync } from "node:fs";
import { basename } from "node:path";
import type { CommandResult } from "../../../core/shell.ts";
import { someOf } from "../../../core/text.ts";
import { below } from "../../files/paths.ts";

/** What a command could write: only `$TMPDIR`, also its workspace, or also a copy of the home folder and `/tmp`. */
export type WriteScope = "temp" | "workspace" | "copies";

export interface Evidence extends Pick<CommandResult, "excerpt" | "exitCode"> {
  command: string;
  isCheck?: boolean;
  /** The workspace and the home folder, from which paths are named. */
  root: string;
  home: string;
  writeScope: WriteScope;
  /** Whether it could use Unix sockets of its own. */
  hasSockets: boolean;
  /** The reason for each domain that was refused. */
  refused: Map<string, string>;
  /** The new names of protected paths that the command created. */
  quarantined: string[];
  /** The paths that it wrote only in the session's copy, so that the writes won't last. */
  unsaved: string[];
  /** What deny rules hid from it. */
  denied: string[];
  /** What deny rules kept it from changing. */
  locked: string[];
  /** The allow rules that would open the credentials that it seems to have missed. */
  credentialRules: string[];
  /** The machine's sockets that its output names. */
  sockets: string[];
}

interface Symptom {
  pattern: RegExp;
  onFailure?: boolean;
  note(evidence: Evidence): string;
}

const WRITABLE = {
  temp: "only $TMPDIR is writable",
  workspace: "only the workspace and $TMPDIR are writable, and not git's or agents' config and hooks",
  copies:
    "only the workspace, $TMPDIR and a copy of the home folder and /tmp are writable, and not git's or agents' config and hooks",
};

const REFUSED_WRITE = /Read-only file system|resource busy|Operation not permitted/i;

/** The kernel tells only the command what it refused, so the evidence is in the output. */
const SYMPTOMS: Symptom[] = [
  {
    pattern: /[:\]] (Read-only file system|Device or resource busy)/i,
    note: ({ writeScope }) => `The sandbox blocked a write: ${WRITABLE[writeScope]}.`,
  },
  {
    pattern: /Value too large for defined data type|EOVERFLOW/i,
    onFailure: true,
    note: () => "The sandbox blocked a write: it can't copy a file or folder that has another owner or group.",
  },
  {
    pattern: /Invalid cross-device link|EXDEV/i,
    onFailure: true,
    note: () =>
      "In the sandbox, some folders are mounts or layers of their own, which can't be renamed or hard-linked across. " +
      "Use `mv` or `cp`, and `git add` in place of `git mv`.",
  },
  {
    pattern: /Network is unreachable|ENETUNREACH|EAI_AGAIN|Could not resolve host|failure in name resolution/i,
    note: () => "The sandbox blocked a connection: only programs that honour HTTPS_PROXY can reach the network.",
  },
  {
    pattern: /ECONNREFUSED|Connection refused|(Couldn't|Could not) connect to server/i,
    onFailure: true,
    note: ({ isCheck }) =>
      isCheck
        ? "A check has to start the servers that it needs: the machine's are blocked, and in a worktree so are the session's."
        : "In the sandbox, localhost has only the servers that this session started as a service, and the machine's Unix sockets are blocked.",
  },
  {
    pattern: /EPERM|Operation not permitted/i,
    onFailure: true,
    note: ({ hasSockets }) =>
      `The sandbox may be the cause: it blocks ${hasSockets ? "the machine's " : ""}Unix sockets and privileged calls.`,
  },
];

export function explainBlocks(evidence: Evidence): string[] {
  const { excerpt, exitCode, refused, quarantined, unsaved, sockets, writeScope, root, home } = evidence;
  const shown = (path: string) => below(root, path) ?? below(home, path)?.replace(/^/, "~/") ?? path;
  const about = (paths: string[], note: (names: string) => string) =>
    paths.length > 0 ? [note(someOf(paths.map(shown), 8))] : [];
  const symptoms = SYMPTOMS.filter(({ pattern, onFailure }) => (exitCode !== 0 || !onFailure) && pattern.test(excerpt));
  const blocks = [
    ...[...refused].map(([domain, reason]) => `The sandbox blocked a connection to ${domain}. ${reason}`),
    ...quarantined.map(
      (path) =>
        `The sandbox blocked a new protected path or git setting, and moved it to ${path}. If no command of yours made it, tell the user.`,
    ),
    ...about(sockets, (names) => `The sandbox blocks the machine's Unix sockets, such as ${names}.`),
    ...symptoms.map(({ note }) => note(evidence)),
  ];
  const howToAsk =
    writeScope === "temp"
      ? "In read-only mode you can't escalate: report what you need."
      : "To ask for a run outside the sandbox, call bash again with a reason in `escalate`.";
  return [
    ...(blocks.length > 0 ? [...blocks, ...(evidence.isCheck ? [] : [howToAsk])] : []),
    ...about(
      hiddenSuspects(evidence),
      (names) => `The user's deny rules hide ${names} from commands, which may be the cause.`,
    ),
    ...about(
      evidence.locked.filter((path) => REFUSED_WRITE.test(excerpt) && excerpt.includes(basename(path))),
      (names) => `The user's deny rules forbid changing ${names}.`,
    ),
    ...about(
      evidence.credentialRules.map((rule) => `--allow '${rule}'`),
      (flags) => `The sandbox hides stores of credentials. If the command needs one, the user can open it: ${flags}.`,
    ),
    ...about(
      evidence.isCheck ? [] : unsaved,
      (names) =>
        `Writes to ${names} won't last: only sandboxed commands see them. That is fine for caches. A real change needs \`escalate\`.`,
    ),
  ];
}

/** The hidden files that may be why a command failed. A check's tests may not say which one they needed. */
function hiddenSuspects({ denied, exitCode, isCheck, command, excerpt, root }: Evidence): string[] {
  if (exitCode === 0) return [];
  const isNamed = (path: string) => [command, excerpt].some((text) => text.includes(basename(path)));
  return denied.filter((path) => (isCheck || isNamed(path)) && (below(root, path) || existsSync(path)));
}
