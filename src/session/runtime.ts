/** The one place where the parts are wired together. */
import { dirname } from "node:path";
import { Loop } from "../agent/loop.ts";
import type { Setup } from "../config/setup.ts";
import { sleep } from "../core/abort.ts";
import type { Policy, Workspace } from "../core/authority.ts";
import { systemClock } from "../core/clock.ts";
import { Refusal } from "../core/errors.ts";
import type { Ending } from "../core/result.ts";
import type { Runner, Turn } from "../core/runner.ts";
import type { Shell } from "../core/shell.ts";
import type { Spawn } from "../core/spawn.ts";
import type { Agent, State } from "../core/state.ts";
import type { McpConnection } from "../extensions/mcp/connect.ts";
import { RoleServers } from "../extensions/mcp/role-servers.ts";
import { Dreamer } from "../extensions/memory/index.ts";
import { recaps } from "../extensions/memory/recall.ts";
import { programRunner } from "../extensions/programs/config.ts";
import { Temporal } from "../extensions/remote/index.ts";
import { catchUpForItems } from "../extensions/teams/catch-up.ts";
import { dispatch } from "../extensions/teams/dispatch.ts";
import { Workflows } from "../extensions/workflows/index.ts";
import { Isolation } from "../extensions/worktrees/isolation.ts";
import { noticeHostMerges } from "../extensions/worktrees/merge-notices.ts";
import { Merges } from "../extensions/worktrees/merges.ts";
import type { SessionFolder } from "../journal/folder.ts";
import type { Journal } from "../journal/journal.ts";
import { Checks } from "../tree/results/checks.ts";
import { validateResult } from "../tree/results/validate.ts";
import { handedOver, restateTerms } from "../tree/spawn/config.ts";
import { Prompts } from "../tree/spawn/prompts.ts";
import { spawn } from "../tree/spawn/spawn.ts";
import { Toolbox } from "../tree/spawn/toolbox.ts";
import { Surroundings } from "../tree/surroundings.ts";
import { builtInTools } from "../tree/tools/index.ts";
import { Tree } from "../tree/tree.ts";
import { gitFoldersOf } from "../workspace/git/folders.ts";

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
      conclude: (turn, ending) => validateResult(this, turn, ending),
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
    await Promise.race([this.tree.backgroundWorkDone(), sleep(CLOSING_PATIENCE_MS, systemClock, patience.signal)]);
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
