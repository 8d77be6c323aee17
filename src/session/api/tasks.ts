import { Refusal } from "../../core/errors.ts";
import type { Job } from "../../core/task.ts";
import { agentAsTask, jobAsTask, type TaskInfo } from "../../core/task-info.ts";
import { stop } from "../../tree/cancel.ts";
import type { Host, WaitOptions } from "../../tree/host.ts";
import { findTarget } from "../../tree/tools/targets.ts";
import { outputFileOf, outputOf } from "../../tree/tools/task-output.ts";
import type { Tree } from "../../tree/tree.ts";
import type { Target } from "../../tree/wait.ts";
import type { OutputPage } from "../../workspace/output.ts";
import { byUser } from "./handle.ts";

/** Your view of all background work. An agent's id is its task id. */
export class HostTasks {
  readonly #host: Host;
  readonly #tree: Tree;

  /** @internal */
  constructor(host: Host) {
    this.#host = host;
    this.#tree = host.tree;
  }

  /** All tasks, and all agents but the root, oldest first. */
  list(): TaskInfo[] {
    const { agents, tasks } = this.#tree.state;
    const all = [...agents.values().filter(({ parent }) => parent), ...tasks.values()];
    return all.map((each) => this.#infoOf(each)).sort((a, b) => a.started - b.started);
  }

  /** One task's status and progress. An agent's output file is brought up to date. */
  get(id: string): TaskInfo {
    const target = this.#find(id);
    return { ...this.#infoOf(target), output_file: outputFileOf(this.#tree, target) };
  }

  /** A bounded page of its output from `offset` on, with the offset of the next. */
  output(id: string, { offset = 0 } = {}): OutputPage {
    return outputOf(this.#tree, this.#find(id), offset);
  }

  /** Runs your own work as a task. No agent is told of it. */
  launch(job: Job): TaskInfo {
    if (!job.kind?.name || !job.kind.letter)
      throw new Refusal('A job needs a kind, like { name: "import", letter: "i" }.');
    const { tasks, registry } = this.#tree;
    return this.get(this.#host.start(() => tasks.launch(registry.root, { ...job, silent: true })));
  }

  /** Waits until it has ended or the time is up, and gives its status and progress. */
  async wait(id: string, options: WaitOptions = {}): Promise<TaskInfo> {
    await this.#host.wait([this.#find(id)], options);
    return this.get(id);
  }

  /** Ends it, and tells its owner. */
  async stop(id: string): Promise<void> {
    const target = this.#find(id);
    if ("path" in target) await stop(this.#tree, target, byUser(target));
    else this.#tree.tasks.stop(target, { silent: false });
    await this.#tree.journal.committed();
  }

  #find(id: string): Target {
    return findTarget(this.#tree, id, this.#tree.registry.root.path);
  }

  #infoOf(target: Target): TaskInfo {
    const { state, journal, tasks } = this.#tree;
    return "path" in target ? agentAsTask(target, state, journal) : jobAsTask(target, state, tasks.fileOf(target.id));
  }
}
