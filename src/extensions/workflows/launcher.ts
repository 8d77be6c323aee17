/** Plans a workflow against the session's roles, models and tools, and starts it for the host or for a model. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { toolNamesOf } from "../../core/agent-config.ts";
import { Refusal } from "../../core/errors.ts";
import { checkKeys } from "../../core/options.ts";
import { HOST } from "../../core/paths.ts";
import { hasOwnModels } from "../../core/role.ts";
import type { ToolContext } from "../../core/tool.ts";
import { findRole } from "../../roles/listing.ts";
import type { RunResult } from "../../tree/host.ts";
import type { Uses } from "../../tree/kernel.ts";
import { followUp, howResultComes } from "../../tree/mail.ts";
import type { Workflow } from "./builder.ts";
import type { Catalog } from "./check.ts";
import type { WorkflowOptions, WorkflowResult } from "./index.ts";
import type { Plan, Source } from "./plan.ts";
import type { WorkflowState } from "./state.ts";
import { lastToResume, sourceOf } from "./stored.ts";
import { type Launch, WorkflowTasks } from "./tasks.ts";

export type LauncherDeps = Uses<"tree" | "setup" | "toolbox" | "prompts" | "spawn" | "runCommand" | "host">;

export class Launcher {
  readonly tasks: WorkflowTasks;
  readonly #deps: LauncherDeps;
  /** The plan that the host last ran in this process. Its functions are stored nowhere else. */
  #lastPlan?: Plan;

  constructor(deps: LauncherDeps) {
    this.#deps = deps;
    this.tasks = new WorkflowTasks(deps, (workflow) => this.#storedPlan(workflow));
  }

  async run<Outputs>(
    workflow: Workflow<Outputs> | string,
    options: WorkflowOptions = {},
  ): Promise<WorkflowResult<Outputs>> {
    if (typeof workflow !== "string" && !workflow?.definition)
      throw new Refusal("runWorkflow takes a file's path as a string, or what workflow(…) returns.");
    checkKeys("runWorkflow", options, ["inputs", "resume"]);
    const { inputs, resume } = options;
    const { tree } = this.#deps;
    const earlier = resume ? lastToResume(tree) : undefined;
    const source =
      typeof workflow === "string" ? { file: resolve(tree.deps.workspace.root, workflow), shown: workflow } : workflow;
    const plan = await this.#planOf(source, inputs ?? (earlier && sourceOf(tree, earlier).inputs));
    return (await this.#runForHost(plan, resume)) as WorkflowResult<Outputs>;
  }

  /** Goes on with the host's last workflow. Its file is read again, so that edits count. */
  async resume(): Promise<RunResult> {
    const last = lastToResume(this.#deps.tree) as WorkflowState;
    const { file } = last;
    const plan =
      file && existsSync(file)
        ? this.#planOf({ file }, sourceOf(this.#deps.tree, last).inputs)
        : (this.#lastPlan ?? this.#storedPlan(last));
    return await this.#runForHost(await plan, true);
  }

  async #runForHost(plan: Plan, resume = false): Promise<WorkflowResult> {
    const { tree, host } = this.#deps;
    const { root } = tree.registry;
    // Another call may have resumed it while the plan was made.
    const earlier = resume ? lastToResume(tree) : undefined;
    const launch: Launch = { plan, continues: earlier?.id };
    host.start(() => {
      this.#lastPlan = plan;
      if (earlier && !earlier.ended) return this.tasks.assign(earlier.id, root, launch);
      const id = this.tasks.launch(root, launch);
      if (plan.mode === "guided")
        followUp(tree, HOST, root, `Guide the workflow ${plan.name} (${id}) to its end, and report on it.`);
    });
    const result = await host.finish();
    if (!launch.run) throw new Refusal("The workflow was stopped before it began.");
    return { ...result, ...launch.run.results() };
  }

  /** The workflow has only the authority of the agent that asks for it. */
  async runForModel(source: Source, inputs: Plan["inputs"] | undefined, context: ToolContext): Promise<string> {
    const { tree, prompts, toolbox } = this.#deps;
    const owner = tree.registry.find(context.agent);
    const tools = toolNamesOf(owner.spec, prompts.at(owner.spec.prompt));
    const limits = { withoutShell: !tools.includes("bash"), withoutChecks: !toolbox.get("bash") };
    const plan = await this.#planOf(source, inputs, limits);
    context.signal.throwIfAborted();
    tree.registry.checkRoomFor([...plan.nodes.values()].filter(({ spec }) => spec.prompt).length);
    const id = this.tasks.launch(owner, { plan }, context.call);
    const next = plan.mode === "guided" ? "Start its nodes with spawn_agent." : howResultComes(tree, owner);
    return `Started the workflow ${plan.name} as task ${id}. ${next}`;
  }

  async #planOf(
    source: Source,
    inputs: Plan["inputs"] = {},
    limits?: Pick<Catalog, "withoutShell" | "withoutChecks">,
  ): Promise<Plan> {
    const { setup, toolbox } = this.#deps;
    const catalog: Catalog = {
      role: (name) => findRole(setup.roles, name),
      model: (name, role) => hasOwnModels(role, setup.settings) || setup.models.get(name),
      tools: (role, names) => toolbox.select(role, names),
      ...limits,
    };
    const { loadPlan } = await this.tasks.load();
    const plan = await loadPlan(source, { catalog, inputs });
    if (plan.mode !== "guided" || setup.settings.coordinator) return plan;
    throw new Refusal("mode: guided needs a session that was started with --coordinator.");
  }

  async #storedPlan(workflow: WorkflowState): Promise<Plan> {
    const { name, file } = workflow;
    const { definition, inputs } = sourceOf(this.#deps.tree, workflow);
    if (definition) return { ...(await this.#planOf({ definition }, inputs)), name, file };
    throw new Refusal(
      `The workflow ${name} has functions, so only its program can go on with it: session.runWorkflow(workflow, { resume: true }).`,
    );
  }
}
