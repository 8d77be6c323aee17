/** Children that work in their own copy of the files, and the merges that bring their work back. */
import { posix } from "node:path";
import { Refusal } from "../../core/errors.ts";
import type { Agent } from "../../core/state.ts";
import type { KernelExtension, SpawnPlan, SpawnRequest } from "../../tree/extensions.ts";
import type { Uses } from "../../tree/kernel.ts";
import { Isolation } from "./isolation.ts";
import { mergeAgent } from "./merge-agent.ts";
import { noticeHostMerges } from "./merge-notices.ts";
import { Merges } from "./merges.ts";

export interface WorktreesExtension extends KernelExtension {
  isolation: Isolation;
  merges: Merges;
  /** Gives the child a worktree. */
  isolate(request: SpawnRequest): SpawnPlan;
}

export function worktrees(deps: Uses<"tree" | "setup" | "shell" | "runCommand" | "checks">): WorktreesExtension {
  const { tree, setup } = deps;
  const isolation = new Isolation(deps);
  const merges = new Merges(deps, isolation);
  noticeHostMerges(tree);

  const isolate = ({ origin: { parent, signal }, options }: SpawnRequest): SpawnPlan => ({
    prepare: ({ id, path }, commit) =>
      isolation.create(parent, `${id}-${posix.basename(path)}`, signal, (worktree) =>
        commit({ worktree, merge: options.merge || undefined }),
      ),
  });

  return {
    name: "worktrees",
    isolation,
    merges,
    isolate,
    tools: setup.settings.maxDepth > 0 ? [mergeAgent(tree, merges, setup.hasShell)] : [],
    planSpawn(request) {
      const { isolation = request.role?.isolation, merge } = request.options;
      if (merge && !isolation) {
        throw new Refusal('merge needs isolation: "worktree". Without it, a child edits your files directly.');
      }
      return isolation === "worktree" ? isolate(request) : undefined;
    },
    briefing,
    workspaceOf: (agent) => isolation.workspaceOf(agent),
    openWorkspace: (agent, signal) => isolation.open(agent, signal),
    async beforeTurn({ agent, signal }) {
      // A merge or a check of its earlier work may still be under way.
      using _held = await isolation.hold(agent, signal);
    },
    checkWork: (turn) => turn.agent.spec.worktree && merges.checkWork(turn, turn.agent.spec.worktree),
    collectWork: (agent) => agent.spec.worktree && isolation.collect(agent),
    halt: (agent) => merges.halt(agent),
    close: () => isolation.close(),
  };
}

function briefing({ spec: { worktree, merge }, location }: Agent): string[] {
  if (!worktree) return [];
  const fate = merge ? "Your changes are merged when you finish." : "Your changes are kept for your parent.";
  if (location) {
    return [
      "You work on another machine, in your own copy of your parent's files, without those that git ignores. Use relative paths.",
      fate,
    ];
  }
  const git =
    "Git's HEAD is detached at those files, and its last commit may hold what your parent hadn't committed. Stay on it, or branch from it: a reset drops only your own work.";
  return [
    "You work in your own worktree: a copy of your parent's files, with ignored ones such as dependencies.",
    fate,
    ...(worktree.kind === "git" ? [git] : []),
  ];
}
