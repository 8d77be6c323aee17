import type { Access, Copy, Layer, Mount, PermissionMode, Workspace } from "./authority.ts";
import type { JobOutcome } from "./task.ts";

/** Environment variables, by name. */
export type Environment = Record<string, string | undefined>;

export interface CommandOptions {
  workspace: Workspace;
  mode: PermissionMode;
  /** The reason for running outside the sandbox. The caller has had it approved. */
  escalate?: string;
  /** It judges a worktree's files, so the checkout's are kept from it even outside the sandbox, where that can be done. */
  isCheck?: boolean;
  /** Added to the shell's deny rules. */
  deny?: readonly string[];
  /** Added to the shell's environment. */
  env?: Environment;
  /** Absent: no limit. */
  timeoutMs?: number;
  signal: AbortSignal;
  /** Gets the output. Its folder exists. */
  file: string;
  /** Gets stdout once more, without stderr. The two may then reach `file` in another order. */
  stdoutFile?: string;
  /** Asked once for each domain that a sandboxed command connects to. Throws if that is denied. */
  authorize(access: Access, signal: AbortSignal): Promise<void>;
}

export interface CommandResult {
  /** 128 plus the signal's number, if a signal ended it. */
  exitCode: number;
  /** The output, or its beginning and end around a pointer to the file. */
  excerpt: string;
  /** The excerpt leaves nothing out. */
  whole: boolean;
  timedOut: boolean;
  /** What the sandbox refused, in sentences for a model. */
  blocked: string[];
}

/** Undoes what no sandbox can prevent in a workspace, such as a new protected path. */
export interface WorkspaceGuard extends AsyncDisposable {
  /** For the sandbox to make read-only. */
  protected: string[];
  /** Renames the protected paths that commands have created so far, and returns the new names. */
  sweep(): Promise<string[]>;
  /** The last sweep, which disposal makes too. */
  end(): Promise<string[]>;
}

/** Runs a session's commands. Disposing it ends them all. */
export interface Shell extends AsyncDisposable {
  /** The session's environment, without providers' keys. */
  env: Environment;
  sandboxed(): Promise<boolean>;
  /** Why there is no sandbox, and what to install. */
  sandboxProblem(): Promise<string | undefined>;
  /** On abort it resolves with the output so far, or rejects if nothing had started. Bad input is a `Refusal`. */
  run(command: string, options: CommandOptions): Promise<CommandResult>;
  /** Whether a command still runs in a worktree's folder. */
  isBusy(folder: string): boolean;
  /** Resolves with undefined if this machine can't mount the worktree. */
  mount(copy: Copy, layer: Layer): Promise<Mount | undefined>;
  /** Guards the workspace while a program with a sandbox of its own runs in it. */
  watch(workspace: Workspace): Promise<WorkspaceGuard>;
  /** Call it for each approved write, so that a running command isn't blamed for a protected path that appears. */
  permit(path: string): void;
}

/** A command's result as a model reads it. */
export function describeCommand(result: CommandResult, timeoutMs?: number): JobOutcome {
  const { excerpt, exitCode, timedOut, blocked } = result;
  const notes = [...blocked];
  if (timedOut) notes.unshift(`Killed at its time limit of ${timeoutMs} ms.`);
  else if (exitCode !== 0) notes.unshift(`Exit code ${exitCode}.`);
  const text = [excerpt.trimEnd() || "(no output)", ...notes.map((note) => `[${note}]`)].join("\n");
  return { text, failed: timedOut || exitCode !== 0 };
}
