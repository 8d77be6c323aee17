/** Workflows as tasks of the tree. The scheduler is loaded only once there is a workflow. */

import { Refusal } from "../../core/errors.ts";
import type { Origin } from "../../core/spawn.ts";
import { type Agent, childByCall } from "../../core/state.ts";
import type { Job, TaskKind } from "../../core/task.ts";
import type { Choice } from "./guide.ts";
import type { TaskDeps } from "./nodes/attempt.ts";
import type { Plan } from "./plan.ts";
import type { WorkflowRun } from "./run.ts";
import { type WorkflowState, workflowsOf } from "./state.ts";

/** A plan that a task is to run. */
export interface Launch {
  plan: Plan;
  /** The earlier task whose finished nodes it keeps. */
  continues?: string;
  /** Set once it has begun. */
  run?: WorkflowRun;
}

export class WorkflowTasks {
  readonly #deps: TaskDeps;
  readonly #storedPlan: (workflow: WorkflowState) => Promise<Plan>;
  readonly #kind: TaskKind = { name: "local_workflow", letter: "w", resume: (task) => this.#work(task) };
  /**
   * By task, until it ends. Functions aren't stored, so a suspended workflow that has any can resume only from here.
   */
  readonly #launches = new Map<string, Launch>();
  readonly #runs = new Map<string, Promise<WorkflowRun>>();
  #engine?: Promise<typeof import("./run.ts")>;

  constructor(deps: TaskDeps, storedPlan: (workflow: WorkflowState) => Promise<Plan>) {
    this.#deps = deps;
    this.#storedPlan = storedPlan;
    deps.tree.tasks.register(this.#kind);
  }

  /** Once this has resolved, a launch starts its first nodes within its own tick. */
  load(): Promise<typeof import("./run.ts")> {
    this.#engine ??= import("./run.ts");
    return this.#engine;
  }

  /** Starts a task, and returns its id. With no `call`, the task is the host's. */
  launch(owner: Agent, launch: Launch, call?: string): string {
    const run: Job["run"] = (task) => {
      this.assign(task.id, owner, launch);
      return this.#work(task);
    };
    const job = { kind: this.#kind, description: launch.plan.name, silent: call === undefined || undefined, run };
    return this.#deps.tree.tasks.launch(owner, job, call);
  }

  /** Gives a task its plan, or a suspended one a new plan. */
  assign(id: string, { path }: Agent, launch: Launch): void {
    const { continues, plan } = launch;
    const { name, file, token_budget: budget, source: body } = plan;
    const guided = plan.mode === "guided" || undefined;
    const graph = [...plan.nodes.values()].map(({ name, after, spec }) => ({
      name,
      after,
      command: spec.run !== undefined || undefined,
    }));
    this.#deps.tree.record(path, { type: "workflow_started", id, name, file, guided, budget, continues, body });
    this.#deps.tree.record(path, { type: "workflow_planned", id, body: graph });
    this.#launches.set(id, launch);
  }

  /** Starts the node of a guided workflow that its coordinator chose. */
  async choose(id: string, origin: Origin, choice: Choice): Promise<Agent> {
    const { state } = this.#deps.tree;
    const { parent, call = "" } = origin;
    const earlier = childByCall(state, parent.path, call);
    if (earlier) return earlier;
    const run = state.tasks.get(id)?.owner === parent.path && (await this.#runs.get(id));
    if (run) return await run.choose(origin, choice);
    throw new Refusal(
      `You have no running workflow ${JSON.stringify(id)}. Spawn without workflow_id, or see task_list.`,
    );
  }

  async #work(job: Parameters<Job["run"]>[0]): ReturnType<Job["run"]> {
    const { id, signal } = job;
    const { state } = this.#deps.tree;
    // A suspension leaves the task running, and its agents to resume.
    const isSuspended = () => signal.aborted && state.tasks.get(id)?.status === "running";
    const starting = this.#prepare(id, signal);
    this.#runs.set(id, starting);
    try {
      return await (await starting).run(job);
    } catch (error) {
      if (!signal.aborted) this.#deps.tree.tasks.stopAgentsOf(id);
      throw error;
    } finally {
      if (!isSuspended()) this.#launches.delete(id);
      if (this.#runs.get(id) === starting) this.#runs.delete(id);
    }
  }

  async #prepare(id: string, signal: AbortSignal): Promise<WorkflowRun> {
    const { tree } = this.#deps;
    const workflow = workflowsOf(tree.state).get(id) as WorkflowState;
    const owner = tree.registry.find(tree.state.tasks.get(id)?.owner ?? "");
    const launch = this.#launches.get(id) ?? { plan: await this.#storedPlan(workflow) };
    const { WorkflowRun } = await this.load();
    launch.run = new WorkflowRun(launch.plan, { ...this.#deps, workflow, owner, signal });
    return launch.run;
  }
}
