/** Background work other than agents. A task ends by one event, whichever of its stop and its completion comes first. */

import { onAbort } from "../core/abort.ts";
import { messageOf, Refusal } from "../core/errors.ts";
import type { TaskEnd } from "../core/events.ts";
import { newId } from "../core/ids.ts";
import type { Agent, Task } from "../core/state.ts";
import type { Job, JobOutcome, TaskKind } from "../core/task.ts";
import { brief } from "../core/text.ts";
import type { ToolOutput } from "../core/tool.ts";
import { stop } from "./cancel.ts";
import { screensOutput, screenTaskOutput } from "./intercept-calls.ts";
import { howResultComes, wake } from "./mail.ts";
import type { Tree } from "./tree.ts";
import { until } from "./until.ts";

interface Running {
  controller: AbortController;
  outcome?: JobOutcome;
}

export class Tasks {
  readonly #tree: Tree;
  readonly #kinds = new Map<string, TaskKind>();
  readonly #running = new Map<string, Running>();

  constructor(tree: Tree) {
    this.#tree = tree;
  }

  /** Needed only for a kind that can resume. */
  register(kind: TaskKind): void {
    this.#kinds.set(kind.name, kind);
  }

  fileOf(id: string): string {
    return this.#tree.deps.folder.outputFile(id);
  }

  /** Starts a job in the background. */
  launch(owner: Agent, job: Job, call?: string): string {
    const id = newId(job.kind.letter, this.#tree.deps.random);
    this.#recordStart(id, owner, job, call);
    this.#start(id, job.run);
    return id;
  }

  /** A job in the foreground is no task yet. It becomes one, without restarting, if it takes too long. */
  async run(
    owner: Agent,
    job: Job,
    options: { call: string; background?: boolean; signal: AbortSignal },
  ): Promise<ToolOutput> {
    const { call, background, signal } = options;
    if (background || job.service) return this.#backgroundNotice(owner, "Started", this.launch(owner, job, call), job);
    const id = newId(job.kind.letter, this.#tree.deps.random);
    this.#tree.record(owner.path, { type: "job_started", id, call });
    const running = this.#start(id, job.run);
    using _cancel = onAbort(signal, () => running.controller.abort());
    await until(this.#tree, [id], () => running.outcome, { signal, foreground: true });
    signal.throwIfAborted();
    if (running.outcome) return running.outcome;
    this.#recordStart(id, owner, job, call);
    return this.#backgroundNotice(owner, "Still running, so it went on", id, job);
  }

  /** Its agents stop too, also while the session is suspended. A `silent` stop sends the owner no notification. */
  stop(task: Task, { silent }: { silent: boolean }): void {
    this.#end(task, "killed", "It was stopped.", silent || task.silent);
    this.#running.get(task.id)?.controller.abort();
    this.stopAgentsOf(task.id);
  }

  stopAgentsOf(id: string): void {
    for (const agent of [...(this.#tree.state.pendingFor.get(id) ?? [])]) stop(this.#tree, agent);
  }

  /** Stops an agent's tasks. If it is at work, it reads their notifications at its next follow-up. */
  stopAllOf(owner: Agent): void {
    for (const task of this.#tree.state.runningTasks) {
      if (task.owner === owner.path) this.stop(task, { silent: Boolean(task.service) || !owner.pending });
    }
  }

  abortAll(): void {
    for (const { controller } of this.#running.values()) controller.abort();
  }

  /** Tasks that can't go on in another process end here, and their owners will be told. */
  suspend(): void {
    for (const task of this.#tree.state.runningTasks) {
      if (this.#kinds.get(task.kind)?.resume) continue;
      this.#end(task, "killed", "It was cut off when Covey's process ended. Its outcome is unknown.");
    }
    this.abortAll();
  }

  resume(): void {
    for (const task of this.#tree.state.runningTasks) {
      const run = this.#kinds.get(task.kind)?.resume;
      if (run) this.#start(task.id, run);
    }
  }

  #recordStart(id: string, owner: Agent, { kind, description, service, silent, budget }: Job, call?: string): void {
    this.#tree.record(owner.path, {
      type: "task_started",
      id,
      kind: kind.name,
      description,
      call,
      service,
      silent,
      budget,
    });
  }

  #start(id: string, run: Job["run"]): Running {
    const tree = this.#tree;
    const running: Running = { controller: new AbortController() };
    const { signal } = running.controller;
    const progress = (activity: string) => {
      const task = tree.state.tasks.get(id);
      if (task?.status === "running" && !signal.aborted)
        tree.record(task.owner, { type: "task_progress", id, activity: brief(activity) });
    };
    const work = async () => {
      const outcome = await run({ id, file: this.fileOf(id), signal, progress });
      if (typeof outcome?.text !== "string") throw new Refusal("A job must return { text }.");
      return outcome;
    };
    const finish = (outcome: JobOutcome) => {
      running.outcome = outcome;
      if (this.#running.get(id) === running) this.#running.delete(id);
      const task = tree.state.tasks.get(id);
      if (task && !signal.aborted) this.#end(task, outcome.failed ? "failed" : "completed", outcome.text);
      tree.touch(id);
    };
    this.#running.set(id, running);
    const screen = (outcome: JobOutcome) => {
      // In the foreground there is no task, and the outcome is screened as the call's result.
      const task = screensOutput(tree) && !signal.aborted && tree.state.tasks.get(id);
      return task ? screenTaskOutput(tree, task, outcome, signal).then(finish) : finish(outcome);
    };
    tree.track(work().then(screen, (error) => screen({ text: messageOf(error), failed: true })));
    return running;
  }

  #end(task: Task, status: TaskEnd, text: string, silent = task.silent): void {
    if (task.status !== "running") return;
    this.#tree.record(task.owner, { type: "task_ended", id: task.id, status, silent, ...task.endFacts, body: text });
    if (!silent && (!task.service || status === "failed")) wake(this.#tree, task.owner);
  }

  #backgroundNotice(owner: Agent, how: string, id: string, { service }: Job): ToolOutput {
    const next = service ? "" : ` ${howResultComes(this.#tree, owner)}`;
    return { text: `${how} in the background as task ${id}. Its output goes to ${this.fileOf(id)}.${next}` };
  }
}
