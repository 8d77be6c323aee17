/** The one place where the parts are wired together. */
import { dirname } from "node:path";
import { sleep } from "../core/abort.ts";
import type { Policy, Workspace } from "../core/authority.ts";
import { systemClock } from "../core/clock.ts";
import { Refusal } from "../core/errors.ts";
import type { Ending } from "../core/result.ts";
import type { Runner, Turn } from "../core/runner.ts";
import type { Shell } from "../core/shell.ts";
import type { Spawn } from "../core/spawn.ts";
import type { Agent, State } from "../core/state.ts";
import type { SessionFolder } from "../journal/folder.ts";
import type { Journal } from "../journal/journal.ts";
import { recaps } from "../memory/recall.ts";
import { Loop } from "../runners/loop.ts";
import { catchUpForItems } from "../team/catch-up.ts";
import { dispatch } from "../team/dispatch.ts";
import type { McpConnection } from "../tools/mcp/connect.ts";
import { Tree } from "../tree/tree.ts";
import { gitFoldersOf } from "../workspace/git/folders.ts";
import { builtInTools } from "./casting/built-in-tools.ts";
import { handedOver, restateTerms } from "./casting/persona.ts";
import { Prompts } from "./casting/prompts.ts";
import { programRunner } from "./casting/runners.ts";
import { spawn } from "./casting/spawn.ts";
import { Toolbox } from "./casting/toolbox.ts";
import { Checks } from "./concluding/checks.ts";
import { conclude } from "./concluding/conclude.ts";
import { Isolation } from "./features/isolation.ts";
import { Dreamer } from "./features/memory.ts";
import { noticeHostMerges } from "./features/merge-notices.ts";
import { Merges } from "./features/merges.ts";
import { RoleServers } from "./features/servers.ts";
import { Surroundings } from "./features/surroundings.ts";
import { Temporal } from "./features/temporal.ts";
import { Workflows } from "./features/workflows.ts";
import type { Setup } from "./setup/setup.ts";

/** How long closing waits for work that ignores its cancellation. */
const CLOSING_PATIENCE_MS = 30_000;

export interface Resources {
  folder: SessionFolder;
  journal: Journal;
  state: State;
  shell: Shell;
  policy: Policy;
  mcp: McpConnection;
}

export class Runtime {
  readonly setup: Setup;
  readonly shell: Shell;
  readonly mcp: McpConnection;
  readonly tree: Tree;
  readonly toolbox = new Toolbox();
  readonly prompts: Prompts;
  readonly isolation: Isolation;
  readonly merges: Merges;
  readonly checks = new Checks(this);
  readonly workflows: Workflows;
  readonly dreamer: Dreamer;
  readonly temporal: Temporal;
  readonly spawn: Spawn = (origin, options) => spawn(this, origin, options);
  /** Stands for the root's turns, where those run in another program. */
  outside?: Runner;
  readonly #servers: RoleServers;
  readonly #surroundings: Surroundings;
  readonly #catchUp: ReturnType<typeof catchUpForItems>;
  readonly #loop: Loop;
  readonly #programs: Runner;

  constructor(setup: Setup, { shell, mcp, ...resources }: Resources) {
    const { settings, clock, random, approve } = setup;
    this.setup = setup;
    this.shell = shell;
    this.mcp = mcp;
    this.tree = new Tree({
      ...resources,
      clock,
      random,
      approve,
      limits: settings,
      workspace: workspaceOf(setup, resources.folder),
      runner: {
        run: (turn) => this.#run(turn),
        halt: (agent) => this.merges.halt(agent) ?? this.temporal.halt(agent),
      },
      openWorkspace: (agent, signal) => this.isolation.open(agent, signal),
      copyOf: (worktree) => this.isolation.copyOf(worktree),
      dispatch: () => dispatch(this.tree),
      conclude: (turn, ending) => conclude(this, turn, ending),
    });
    for (const kind of setup.taskKinds) this.tree.tasks.register(kind);
    this.prompts = new Prompts(this.tree, setup);
    this.#surroundings = new Surroundings(this.tree, setup, this.prompts);
    this.isolation = new Isolation(this);
    this.merges = new Merges(this);
    this.#catchUp = catchUpForItems(this.tree, (agent, signal) => this.merges.catchUp(agent, signal));
    noticeHostMerges(this.tree);
    this.workflows = new Workflows(this);
    this.dreamer = new Dreamer(this);
    this.#servers = new RoleServers(this);
    const toolOf = (agent: Agent, name: string) => this.#servers.toolOf(agent, name) ?? this.toolbox.get(name);
    this.#programs = programRunner(this, toolOf);
    this.#loop = new Loop({
      shell,
      clock,
      limits: settings,
      modelOf: (id) => setup.models.get(id),
      recap: recaps(this.tree.journal),
      personaFor: (agent, role) => handedOver(this, agent, role),
      equip: async (turn) => {
        await this.#servers.restart(turn);
        turn.environment = await this.#surroundings.of(turn.agent);
      },
      catchUp: this.#catchUp,
      toolOf,
    });
    this.temporal = new Temporal(this, this.#loop);
    this.toolbox.add([...setup.tools, ...builtInTools(this), ...mcp.tools]);
  }

  /** Cancels all that is left, and waits until it has let go of its processes and files. */
  async end(): Promise<void> {
    this.tree.end(new Refusal("The session is closed."));
    this.#servers.endAll();
    const patience = new AbortController();
    await Promise.race([this.tree.choresDone(), sleep(CLOSING_PATIENCE_MS, systemClock, patience.signal)]);
    patience.abort();
    await this.temporal.close();
    await this.isolation.close();
  }

  async #run(turn: Turn): Promise<Ending> {
    if (turn.agent.spec.outside) {
      if (this.outside) return await this.outside.run(turn);
      throw new Refusal("This session's root is another program, such as Pi or an MCP host. Go on with it there.");
    }
    const { runner, remote, server_tools } = turn.agent.spec;
    // A merge or a check of its earlier work may still be under way.
    (await this.isolation.hold(turn.agent, turn.signal))?.[Symbol.dispose]();
    // Covey's own loop needs no files before its first call.
    if (runner || remote || server_tools) await this.isolation.openWhole(turn.agent, turn.signal);
    await this.#catchUp(turn);
    restateTerms(this, turn);
    await this.#servers.start(turn);
    if (remote) return await this.temporal.run(turn);
    turn.environment = await this.#surroundings.of(turn.agent);
    return await (runner ? this.#programs : this.#loop).run(turn);
  }
}

function workspaceOf({ cwd, skills }: Setup, folder: SessionFolder): Workspace {
  return {
    root: cwd,
    readable: [folder.outputs, ...skills.map(({ file }) => dirname(file))],
    writable: gitFoldersOf(cwd),
  };
}
