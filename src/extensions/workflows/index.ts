/** Graphs of agents, commands and functions, which the host or a model runs as tasks. */
import type { KernelExtension } from "../../tree/extensions.ts";
import type { RunResult } from "../../tree/host.ts";
import { Launcher, type LauncherDeps } from "./launcher.ts";
import { isUnfinished, markNode, withSummaries } from "./stored.ts";
import type { NodeResults } from "./summary.ts";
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

interface WorkflowsExtension extends KernelExtension, Pick<Launcher, "run" | "resume"> {
  /** The latest run was the host's workflow, and `resume` has something to do. */
  readonly isUnfinished: boolean;
  mark(node: string, word: "rerun" | "done"): void;
}

export function workflows(deps: LauncherDeps): WorkflowsExtension {
  const { tree, setup } = deps;
  const launcher = new Launcher(deps);
  return {
    name: "workflows",
    tools: setup.settings.maxDepth > 0 ? [runWorkflow((...request) => launcher.runForModel(...request))] : [],
    spawnWrapper: setup.settings.coordinator ? guidedSpawn(launcher.tasks) : undefined,
    amendRunResult: (result) => withSummaries(tree, result),
    run: (workflow, options) => launcher.run(workflow, options),
    resume: () => launcher.resume(),
    mark: (node, word) => markNode(tree, node, word),
    get isUnfinished() {
      return isUnfinished(tree);
    },
  };
}
