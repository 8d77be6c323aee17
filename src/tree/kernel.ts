/** Puts the kernel together. It knows no feature: those are added afterwards, as extensions. */
import { dirname } from "node:path";
import { Loop } from "../agent/loop.ts";
import type { Setup } from "../config/setup.ts";
import type { Workspace } from "../core/authority.ts";
import { Refusal } from "../core/errors.ts";
import type { Ending } from "../core/result.ts";
import type { Runner, Turn } from "../core/runner.ts";
import type { Shell } from "../core/shell.ts";
import type { Spawn } from "../core/spawn.ts";
import { gitFoldersOf } from "../workspace/git/folders.ts";
import { type RunCommand, runCommand } from "./commands.ts";
import { Host } from "./host.ts";
import { Checks } from "./results/checks.ts";
import { validateResult } from "./results/validate.ts";
import { configAfterHandoff, refreshPrompt } from "./spawn/config.ts";
import { Prompts } from "./spawn/prompts.ts";
import { spawn } from "./spawn/spawn.ts";
import { Toolbox } from "./spawn/toolbox.ts";
import { Surroundings } from "./surroundings.ts";
import { Tree, type TreeDeps } from "./tree.ts";

/** What an extension can build on. Each part takes only those that it names, as in `Uses<"tree" | "spawn">`. */
interface Kernel {
  tree: Tree;
  setup: Setup;
  shell: Shell;
  toolbox: Toolbox;
  prompts: Prompts;
  spawn: Spawn;
  runCommand: RunCommand;
  checks: Checks;
  loop: Loop;
  host: Host;
}

export type Uses<Part extends keyof Kernel> = Pick<Kernel, Part>;

export interface KernelResources extends Pick<TreeDeps, "folder" | "journal" | "state" | "fold" | "policy"> {
  shell: Shell;
  /** Stands for the root's turns, where those run in another program. */
  outside?: Runner;
}

export function createKernel(setup: Setup, { shell, outside, ...resources }: KernelResources): Kernel {
  const { settings, clock, random, approve } = setup;
  const tree: Tree = new Tree({
    ...resources,
    clock,
    random,
    approve,
    limits: settings,
    workspace: workspaceOf(setup, resources.folder.outputs),
    runTurn,
    validateResult: (turn, ending) => validateResult(kernel, turn, ending),
  });
  const { extensions } = tree;
  const toolbox = new Toolbox(extensions);
  const prompts = new Prompts(tree, setup);
  const surroundings = new Surroundings(tree, setup, prompts);
  const run: RunCommand = (agent, command) => runCommand({ tree, shell, setup }, agent, command);
  const deps = { tree, setup, shell, toolbox, prompts, runCommand: run };
  const start: Spawn = (origin, options) => spawn(deps, origin, options);
  const loop = new Loop({
    shell,
    clock,
    limits: settings,
    modelOf: (id) => setup.models.get(id),
    toolOf: (agent, name) => toolbox.toolOf(agent, name),
    recap: (path, history) => extensions.first("recap", path, history) ?? "",
    configFor: (agent, role) => configAfterHandoff(deps, agent, role),
    betweenCalls: (turn) => extensions.each("betweenCalls", turn),
    async afterHandoff(turn) {
      await extensions.each("afterHandoff", turn);
      turn.environment = await surroundings.of(turn.agent);
    },
  });
  const kernel = {
    ...deps,
    loop,
    spawn: start,
    checks: new Checks(deps),
    host: new Host({ ...deps, spawn: start }),
  };
  return kernel;

  async function runTurn(turn: Turn): Promise<Ending> {
    const { agent } = turn;
    if (agent.spec.outside) {
      if (outside) return await outside.run(turn);
      throw new Refusal("This session's root is another program, such as Pi or an MCP host. Go on with it there.");
    }
    refreshPrompt(deps, turn);
    await extensions.each("beforeTurn", turn);
    // An agent in another process learns of its surroundings there.
    if (!agent.location) turn.environment = await surroundings.of(agent);
    return await (extensions.first("runnerFor", agent) ?? loop).run(turn);
  }
}

function workspaceOf({ cwd, skills }: Setup, outputs: string): Workspace {
  return { root: cwd, readable: [outputs, ...skills.map(({ file }) => dirname(file))], writable: gitFoldersOf(cwd) };
}
