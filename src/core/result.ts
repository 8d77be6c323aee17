/** An agent's status, which is derived from the journal. */
export type Status = "pending_init" | "running" | "completed" | "interrupted" | "errored" | "shutdown";

export const OUTCOMES = {
  done: { status: "completed", partial: false },
  budget_exceeded: { status: "completed", partial: true },
  max_steps: { status: "completed", partial: true },
  truncated: { status: "completed", partial: true },
  error: { status: "errored", partial: false },
  empty: { status: "errored", partial: false },
  invalid_output: { status: "errored", partial: false },
  check_failed: { status: "errored", partial: false },
  merge_conflict: { status: "errored", partial: false },
  interrupted: { status: "interrupted", partial: true },
  stopped: { status: "shutdown", partial: true },
} as const satisfies Record<string, { status: Status; partial: boolean }>;

/** Why an agent's work ended. */
export type StopReason = keyof typeof OUTCOMES;

/** How a turn ended. */
export interface Ending {
  stop_reason: StopReason;
  error?: string;
  /** The user interrupted or stopped it. */
  by_user?: boolean;
}

/** Whether a merge replaced or skipped the agent's own check. */
export type CheckOverride = "replaced" | "skipped";

export const REINSTALL_NOTE = "The packages that it installed didn't come along, so install the dependencies again";

/** Where an isolated agent's work is. */
export interface Changes {
  branch?: string;
  diffstat?: string;
  /** Its folder, while that is kept. */
  worktree?: string;
  /** Why that folder may hold work that no branch or merge has. */
  doubt?: string;
  merged?: boolean;
  /** It was merged without the agent's own check. */
  check?: CheckOverride;
  /** The merged work needs packages that the agent installed, which no merge carries. */
  install?: true;
}

export interface ResultFacts extends Ending, Changes {
  status: Status;
  partial: boolean;
  tool_calls: number;
  /** What the agent and its subtree have counted against its budget. */
  tokens: number;
  budget?: number;
  duration_ms: number;
}

export interface ResultContent {
  /** All its final answers since it was asked; after a failure or a limit, its work so far too. */
  text: string;
  /** The validated answer, where it had an output schema. */
  output?: unknown;
  files: string[];
  /** What the user told it along the way, where someone else gave it the job. */
  steering?: string[];
}

/** The outcome of an agent's work. Every accepted spawn or follow-up gets exactly one. */
export interface Result extends ResultFacts, ResultContent {
  path: string;
}
