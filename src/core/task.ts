/** A kind of background work. */
export interface TaskKind {
  /** Such as `local_shell`. */
  name: string;
  /** The first letter of its ids. */
  letter: string;
  /** Goes on with a task that a suspension or a crash cut off. Without it, such a task ends as killed. */
  resume?: Job["run"];
}

/** How a job ended. */
export interface JobOutcome {
  /** Short enough for a model: the tool's result in the foreground, the notification in the background. */
  text: string;
  failed?: boolean;
}

/** Work that can move to the background, where it is a task. */
export interface Job {
  kind: TaskKind;
  description: string;
  /** It runs until it is stopped, like a server. Its owner's result doesn't wait for it, and ends it. */
  service?: boolean;
  /** Its owner is not notified, because the host waits for it. */
  silent?: boolean;
  /** A ceiling in tokens for all the agents that it owns. */
  budget?: number;
  /** Writes its output to `file`, whose folder exists, and ends soon after `signal` aborts. UIs show its `progress`. */
  run(task: { id: string; file: string; signal: AbortSignal; progress(activity: string): void }): Promise<JobOutcome>;
}
