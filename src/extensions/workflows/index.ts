/** The ways into a workflow, for the host and for models, with the session's spawn path, shell and roles. */

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { toolNamesOf } from "../../core/agent-config.ts";
import { Refusal } from "../../core/errors.ts";
import { checkKeys } from "../../core/options.ts";
import { HOST } from "../../core/paths.ts";
import type { Result } from "../../core/result.ts";
import { hasOwnModels } from "../../core/role.ts";
import type { Tool, ToolContext } from "../../core/tool.ts";
import { findRole } from "../../roles/listing.ts";
import type { KernelExtension } from "../../tree/extensions.ts";
import type { RunResult } from "../../tree/host.ts";
import type { Uses } from "../../tree/kernel.ts";
import { followUp, howResultComes } from "../../tree/mail.ts";
import type { SpawnWrapper } from "../../tree/tools/spawn-agent.ts";
import type { Tree } from "../../tree/tree.ts";
import type { Workflow } from "./builder.ts";
import type { Catalog } from "./check.ts";
import type { Plan, Source } from "./plan.ts";
import type { WorkflowState } from "./state.ts";
import { isUnfinished, lastToResume, markNode, sourceOf, withSummaries } from "./stored.ts";
import type { NodeResults } from "./summary.ts";
import { type Launch, WorkflowTasks } from "./tasks.ts";
import { guidedSpawn } from "./tools/guided-spawn.ts";
import { runWorkflow } from "./tools/run-workflow.ts";

/** How `runWorkflow` runs a workflow. */
export interface WorkflowOptions {
  /** Replace the workflow's defaults. */
  inputs?: Record<string, unknown>;
  /** Go on with the session's last workflow: keep the nodes that it finished and, unless given anew, its inputs. */
  resume?: boolean;
}

/** A run's result, with the outcome of each node. */
export interface WorkflowResult<Outputs = Record<string, unknown>> extends RunResult, NodeResults<Outputs> {}

type Parts = Uses<"tree" | "setup" | "toolbox" | "prompts" | "spawn" | "runCommand" | "host">;

export class Workflows implements KernelExtension {
  readonly name = "workflows";
  readonly tools: Tool[];
  readonly spawnWrapper?: SpawnWrapper;
  readonly #parts: Parts;
  readonly #tree: Tree;
  readonly #tasks: WorkflowTasks;
  /** Of the last that the host ran in this process. Its functions are stored nowhere else. */
  #lastPlan?: Plan;

  constructor(parts: Parts) {
    const { tree, spawn, runCommand, setup } = parts;
    const { toolTimeout: usualTimeout, maxDepth, coordinator } = setup.settings;
    this.#parts = parts;
    this.#tree = tree;
    this.#tasks = new WorkflowTasks(tree, { spawn, runCommand, usualTimeout }, (workflow) =>
      this.#storedPlan(workflow),
    );
    this.tools = maxDepth > 0 ? [runWorkflow((...request) => this.#runForModel(...request))] : [];
    this.spawnWrapper = coordinator ? guidedSpawn(this.#tasks) : undefined;
  }

  /** The latest run was the host's workflow, and `resume` has something to do. */
  get isUnfinished(): boolean {
    return isUnfinished(this.#tree);
  }

  async run<Outputs>(
    workflow: Workflow<Outputs> | string,
    options: WorkflowOptions = {},
  ): Promise<WorkflowResult<Outputs>> {
    if (typeof workflow !== "string" && !workflow?.definition)
      throw new Refusal("runWorkflow takes a file's path as a string, or what workflow(…) returns.");
    checkKeys("runWorkflow", options, ["inputs", "resume"]);
    const { inputs, resume } = options;
    const tree = this.#tree;
    const earlier = resume ? lastToResume(tree) : undefined;
    const source =
      typeof workflow === "string" ? { file: resolve(tree.deps.workspace.root, workflow), shown: workflow } : workflow;
    const plan = await this.#planOf(source, inputs ?? (earlier && sourceOf(tree, earlier).inputs));
    return (await this.#runForHost(plan, resume)) as WorkflowResult<Outputs>;
  }

  /** A file is read again, so that edits count. */
  async resume(): Promise<RunResult> {
    const last = lastToResume(this.#tree) as WorkflowState;
    const { file } = last;
    const plan =
      file && existsSync(file)
        ? this.#planOf({ file }, sourceOf(this.#tree, last).inputs)
        : (this.#lastPlan ?? this.#storedPlan(last));
    return await this.#runForHost(await plan, true);
  }

  mark(node: string, word: "rerun" | "done"): void {
    markNode(this.#tree, node, word);
  }

  amendRunResult<Given extends Result>(result: Given): Given {
    return withSummaries(this.#tree, result);
  }

  async #runForHost(plan: Plan, resume = false): Promise<WorkflowResult> {
    const { tree, host } = this.#parts;
    const { root } = tree.registry;
    // Another call may have resumed it while the plan was made.
    const earlier = resume ? lastToResume(tree) : undefined;
    const launch: Launch = { plan, continues: earlier?.id };
    host.start(() => {
      this.#lastPlan = plan;
      if (earlier && !earlier.ended) return this.#tasks.assign(earlier.id, root, launch);
      const id = this.#tasks.launch(root, launch);
      if (plan.mode === "guided")
        followUp(tree, HOST, root, `Guide the workflow ${plan.name} (${id}) to its end, and report on it.`);
    });
    const result = await host.finish();
    if (!launch.run) throw new Refusal("The workflow was stopped before it began.");
    return { ...result, ...launch.run.results() };
  }

  /** The workflow has only the authority of the agent that asks for it. */
  async #runForModel(source: Source, inputs: Plan["inputs"] | undefined, context: ToolContext): Promise<string> {
    const { tree, prompts, toolbox } = this.#parts;
    const owner = tree.registry.find(context.agent);
    const tools = toolNamesOf(owner.spec, prompts.at(owner.spec.prompt));
    const limits = { withoutShell: !tools.includes("bash"), withoutChecks: !toolbox.get("bash") };
    const plan = await this.#planOf(source, inputs, limits);
    context.signal.throwIfAborted();
    tree.registry.checkRoomFor([...plan.nodes.values()].filter(({ spec }) => spec.prompt).length);
    const id = this.#tasks.launch(owner, { plan }, context.call);
    const next = plan.mode === "guided" ? "Start its nodes with spawn_agent." : howResultComes(tree, owner);
    return `Started the workflow ${plan.name} as task ${id}. ${next}`;
  }

  async #planOf(
    source: Source,
    inputs: Plan["inputs"] = {},
    limits?: Pick<Catalog, "withoutShell" | "withoutChecks">,
  ): Promise<Plan> {
    const { setup, toolbox } = this.#parts;
    const catalog: Catalog = {
      role: (name) => findRole(setup.roles, name),
      model: (name, role) => hasOwnModels(role, setup.settings) || setup.models.get(name),
      tools: (role, names) => toolbox.select(role, names),
      ...limits,
    };
    const { loadPlan } = await this.#tasks.load();
    const plan = await loadPlan(source, { catalog, inputs });
    if (plan.mode !== "guided" || setup.settings.coordinator) return plan;
    throw new Refusal("mode: guided needs a session that was started with --coordinator.");
  }

  async #storedPlan(workflow: WorkflowState): Promise<Plan> {
    const { name, file } = workflow;
    const { definition, inputs } = sourceOf(this.#tree, workflow);
    if (definition) return { ...(await this.#planOf({ definition }, inputs)), name, file };
    throw new Refusal(
      `The workflow ${name} has functions, so only its program can go on with it: session.runWorkflow(workflow, { resume: true }).`,
    );
  }
}
