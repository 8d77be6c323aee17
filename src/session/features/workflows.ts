/** Ties workflows to tasks, and gives them the session's spawn path, shell and roles. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { onAbort } from "../../core/abort.ts";
import { Refusal } from "../../core/errors.ts";
import { HOST } from "../../core/paths.ts";
import type { Origin } from "../../core/spawn.ts";
import { type Agent, callKey } from "../../core/state.ts";
import type { Job, TaskKind } from "../../core/task.ts";
import type { Tool } from "../../core/tool.ts";
import { isModels, type WorkflowState } from "../../core/workflow.ts";
import { findRole } from "../../roles/listing.ts";
import { type SpawnExtension, spawnOptionsOf } from "../../tools/collaboration/spawn-agent.ts";
import { guidedSpawn } from "../../tools/workflow/guided-spawn.ts";
import { runWorkflow, type Source } from "../../tools/workflow/run-workflow.ts";
import { stop } from "../../tree/cancel.ts";
import { followUp } from "../../tree/mail.ts";
import type { Tree } from "../../tree/tree.ts";
import type { Workflow } from "../../workflow/builder.ts";
import type { Catalog } from "../../workflow/check.ts";
import type { Choice } from "../../workflow/guide.ts";
import type { Plan } from "../../workflow/plan.ts";
import type { Standing, WorkflowRun } from "../../workflow/run.ts";
import { isLive, lastWorkflow, markNode, sourceOf, withSummaries } from "../../workflow/stored.ts";
import type { Host, RunResult } from "../api/host.ts";
import { hasOwnModels } from "../casting/runners.ts";
import { runCommand } from "../concluding/commands.ts";
import type { Runtime } from "../runtime.ts";

export interface WorkflowOptions {
  /** Replace the workflow's defaults. */
  inputs?: Record<string, unknown>;
  /** Go on with the session's last workflow, and keep the nodes that it finished. */
  resume?: boolean;
}

export interface WorkflowResult<Outputs = Record<string, unknown>> extends RunResult, Standing<Outputs> {}

type Engine = typeof import("../../workflow/run.ts");

/** A plan on its way into a task. */
interface Launch {
  plan: Plan;
  continues?: string;
  run?: WorkflowRun;
}

export class Workflows {
  readonly #runtime: Runtime;
  readonly #tree: Tree;
  readonly #kind: TaskKind = { name: "local_workflow", letter: "w", resume: (task) => this.#work(task) };
  /** By task, until it ends. A workflow with functions can go on from nothing else. */
  readonly #launches = new Map<string, Launch>();
  readonly #runs = new Map<string, Promise<WorkflowRun>>();
  #engine?: Promise<Engine>;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#tree = runtime.tree;
    runtime.tree.tasks.register(this.#kind);
  }

  tools(): Tool[] {
    return [runWorkflow((source, agent, context) => this.#launchFor(agent, source, context))];
  }

  spawnExtensions(): SpawnExtension[] {
    return this.#runtime.setup.settings.coordinator ? [guidedSpawn((...choice) => this.#choose(...choice))] : [];
  }

  /** The latest run was the host's workflow, and `resume` has something to do. */
  get isUnfinished(): boolean {
    const { state } = this.#tree;
    const last = lastWorkflow(this.#tree);
    if (last?.run !== state.run || isLive(this.#tree, last)) return false;
    return state.tasks.get(last.id)?.status !== "completed" || Boolean(last.reopened);
  }

  async run<Outputs>(
    host: Host,
    workflow: Workflow<Outputs> | string,
    options: WorkflowOptions = {},
  ): Promise<WorkflowResult<Outputs>> {
    const { tree } = this.#runtime;
    const earlier = options.resume ? lastWorkflow(this.#tree) : undefined;
    const inputs = options.inputs ?? (earlier && sourceOf(this.#tree, earlier)?.inputs);
    const source =
      typeof workflow === "string" ? { file: resolve(tree.parts.workspace.root, workflow), shown: workflow } : workflow;
    return (await this.#runForHost(host, await this.#planOf(source, inputs), earlier)) as WorkflowResult<Outputs>;
  }

  /** A file is read again, so that edits count. */
  async resume(host: Host): Promise<RunResult> {
    const last = lastWorkflow(this.#tree) as WorkflowState;
    const { file } = last;
    const plan =
      file && existsSync(file) ? this.#planOf({ file }, sourceOf(this.#tree, last)?.inputs) : this.#storedPlan(last);
    return await this.#runForHost(host, await plan, last);
  }

  mark(node: string, word: "rerun" | "done"): void {
    const last = lastWorkflow(this.#tree);
    if (!last || isLive(this.#tree, last))
      throw new Refusal(last ? "The workflow is still running." : "This session has run no workflow.");
    markNode(this.#tree, last, node, word);
  }

  amend(result: RunResult): RunResult {
    return withSummaries(this.#tree, result);
  }

  async #runForHost(host: Host, plan: Plan, earlier?: WorkflowState): Promise<WorkflowResult> {
    const { tree } = this.#runtime;
    const { root } = tree.registry;
    if (earlier && isLive(this.#tree, earlier)) throw new Refusal("The workflow is still running.");
    const launch: Launch = { plan, continues: earlier?.id };
    host.start(() => {
      if (earlier && !earlier.ended) return this.#announce(earlier.id, root, launch);
      const id = this.#launch(root, launch);
      if (plan.mode === "guided")
        followUp(tree, HOST, root, `Guide the workflow ${plan.name} (${id}) to its end, and report on it.`);
    });
    const result = await host.finish();
    if (!launch.run) throw new Refusal("The workflow was stopped before it began.");
    return { ...result, ...launch.run.standing() };
  }

  async #launchFor(
    agent: string,
    source: Source,
    { call, signal }: { call: string; signal: AbortSignal },
  ): Promise<string> {
    const { tree, prompts } = this.#runtime;
    const owner = tree.registry.find(agent);
    const tools = owner.spec.tools ?? prompts.at(owner.spec.prompt).tools.map(({ name }) => name);
    const command = () => {
      if (!tools.includes("bash"))
        throw new Refusal(
          "You have no shell, so run is refused. Give the command to an agent, in its prompt or check.",
        );
    };
    const plan = await this.#planOf(source, source.inputs, { command });
    signal.throwIfAborted();
    tree.registry.checkRoomFor([...plan.nodes.values()].filter(({ spec }) => spec.prompt).length);
    const next = plan.mode === "guided" ? "Start its nodes with spawn_agent." : "You will be notified when it ends.";
    return `Started the workflow ${plan.name} as task ${this.#launch(owner, { plan }, call)}. ${next}`;
  }

  /** With no `call`, it is the host's. */
  #launch(owner: Agent, launch: Launch, call?: string): string {
    const run: Job["run"] = (task) => {
      this.#announce(task.id, owner, launch);
      return this.#work(task);
    };
    const job = { kind: this.#kind, description: launch.plan.name, silent: call === undefined || undefined, run };
    return this.#tree.tasks.launch(owner, job, call);
  }

  #announce(id: string, owner: Agent, launch: Launch): void {
    const { name, file, mode, token_budget: budget, source: body } = launch.plan;
    const { continues } = launch;
    const guided = mode === "guided" || undefined;
    this.#tree.record(owner.path, {
      type: "workflow_started",
      id,
      name,
      file,
      guided,
      budget,
      continues,
      body,
    });
    const graph = [...launch.plan.nodes.values()].map(({ name, after, spec }) => ({
      name,
      after,
      command: spec.run !== undefined || undefined,
    }));
    this.#tree.record(owner.path, { type: "workflow_planned", id, body: graph });
    this.#launches.set(id, launch);
  }

  async #work(job: Parameters<Job["run"]>[0]): ReturnType<Job["run"]> {
    const { id, signal } = job;
    const { tree } = this.#runtime;
    const task = tree.state.tasks.get(id);
    const stopAgents = () => {
      for (const agent of [...(tree.state.debtors.get(id) ?? [])]) stop(tree, agent);
    };
    // A suspension leaves the task running, and its agents to resume.
    using _stop = onAbort(signal, () => task?.status === "killed" && stopAgents());
    const starting = this.#prepare(id, signal);
    this.#runs.set(id, starting);
    try {
      const outcome = await (await starting).run(job);
      if (!outcome.failed || isModels(tree.state, id)) this.#launches.delete(id);
      return outcome;
    } catch (error) {
      if (!signal.aborted) stopAgents();
      throw error;
    } finally {
      if (this.#runs.get(id) === starting) this.#runs.delete(id);
    }
  }

  async #prepare(id: string, signal: AbortSignal): Promise<WorkflowRun> {
    const runtime = this.#runtime;
    const { tree, spawn, setup } = runtime;
    const workflow = tree.state.workflows.get(id) as WorkflowState;
    const owner = tree.registry.find(tree.state.tasks.get(id)?.owner ?? "");
    const launch = this.#launches.get(id) ?? { plan: await this.#storedPlan(workflow) };
    const { WorkflowRun } = await this.#load();
    launch.run = new WorkflowRun(launch.plan, {
      tree,
      workflow,
      owner,
      signal,
      spawn,
      optionsOf: spawnOptionsOf,
      usualTimeout: setup.settings.toolTimeout,
      execute: (command) => runCommand(runtime, owner, { ...command, configured: true }),
    });
    return launch.run;
  }

  async #choose(id: string, { parent, call, signal }: Origin, choice: Omit<Choice, "call" | "signal">): Promise<Agent> {
    const { state } = this.#tree;
    const earlier = state.agentsByCall.get(callKey(parent.path, call ?? ""));
    if (earlier) return earlier;
    const run = state.tasks.get(id)?.owner === parent.path && (await this.#runs.get(id));
    if (!run)
      throw new Refusal(
        `You have no running workflow ${JSON.stringify(id)}. Spawn without workflow_id, or see task_list.`,
      );
    return await run.start({ ...choice, call, signal });
  }

  async #planOf(
    source: Source | { definition: unknown },
    inputs: Plan["inputs"] = {},
    more?: Partial<Catalog>,
  ): Promise<Plan> {
    const { setup, toolbox } = this.#runtime;
    const catalog: Catalog = {
      role: (name) => findRole(setup.roles, name),
      model: (name, role) => hasOwnModels(role, setup.settings) || setup.models.get(name),
      tools: (role, names) => toolbox.select(role, names),
      ...more,
    };
    const options = { catalog, inputs };
    const { planOf } = await this.#load();
    const read = async (written: Source) => {
      const { parsePlan, readPlan } = await import("../../workflow/file.ts");
      return "text" in written ? parsePlan(written.text, options) : readPlan(written.file, options, written.shown);
    };
    const plan = "definition" in source ? planOf(source.definition, options) : await read(source);
    if (plan.mode !== "guided" || setup.settings.coordinator) return plan;
    throw new Refusal("mode: guided needs a session that was started with --coordinator.");
  }

  async #storedPlan(workflow: WorkflowState): Promise<Plan> {
    const source = sourceOf(this.#tree, workflow);
    const plan = this.#launches.get(workflow.id)?.plan ?? (source && (await this.#planOf(source, source.inputs)));
    if (plan) return { ...plan, name: workflow.name, file: workflow.file };
    throw new Refusal(
      `The workflow ${workflow.name} has functions, so only its program can go on with it: session.runWorkflow(workflow, { resume: true }).`,
    );
  }

  #load(): Promise<Engine> {
    this.#engine ??= import("../../workflow/run.ts");
    return this.#engine;
  }
}
