/** Merges, checks and undos for agents: their locks, permissions and events. The git work is in `Worktrees`. */
import { join } from "node:path";
import { onAbort } from "../../core/abort.ts";
import { Refusal } from "../../core/errors.ts";
import type { Event } from "../../core/events.ts";
import { newId } from "../../core/ids.ts";
import type { Turn } from "../../core/runner.ts";
import { type Agent, subtreeOf } from "../../core/state.ts";
import { someOf } from "../../core/text.ts";
import type { Verdict } from "../../tree/advance.ts";
import { authorize } from "../../tree/approvals.ts";
import type { Uses } from "../../tree/kernel.ts";
import { type Baseline, verdictOn, type WorkFault } from "../../tree/results/checks.ts";
import { locate } from "../../workspace/files/locate.ts";
import { findDenial } from "../../workspace/policy/files.ts";
import { controlsGit, protectionIn } from "../../workspace/policy/protected.ts";
import { lockingRules } from "../../workspace/policy/rules.ts";
import { type Isolation, inWorkspace } from "./isolation.ts";
import type { MergeLog } from "./merge/apply.ts";
import type { MergeOutcome, MergeRequest } from "./merge-agent.ts";
import type { MergeStep, Worktree } from "./worktree.ts";
import type { Worktrees } from "./worktrees.ts";

const COMBINED = "Your files now include whatever has changed in your parent's since you began. Keep those changes.";

type Deps = Uses<"tree" | "setup" | "checks">;

export class Merges {
  readonly #deps: Deps;
  readonly #isolation: Isolation;
  /** Agents whose work has entered their parent's files, until their results say so. */
  readonly #awaitingResult = new Map<Agent, Promise<void>>();

  constructor(deps: Deps, isolation: Isolation) {
    this.#deps = deps;
    this.#isolation = isolation;
    isolation.beforeCollect.push((agent, worktree) => this.#finishCutShort(agent, worktree));
  }

  /** A stop waits for a merge that has changed the parent's files, or its result would say that nothing was merged. */
  halt(agent: Agent): Promise<void> | undefined {
    return this.#awaitingResult.get(agent);
  }

  /** What an answer in a worktree must pass: its merge if one was asked for, or else its check. */
  async checkWork({ agent, pending, signal }: Turn, worktree: Worktree): Promise<Verdict> {
    const { merge = pending.merge, check } = agent.spec;
    if (!merge || !agent.parent) return check ? verdictOn(await this.#check(agent, worktree, check, signal)) : {};
    const result = await this.merge(agent, agent.parent, { check: pending.check, signal });
    if (result.outcome !== "merged") return verdictOn(result);
    const { diffstat, files, install } = result;
    return { merged: true, diffstat, files, check: result.check, install };
  }

  async #check(agent: Agent, worktree: Worktree, command: string, signal: AbortSignal): Promise<WorkFault | undefined> {
    const { checks } = this.#deps;
    using _held = await this.#isolation.hold(agent, signal);
    if (worktree.kind !== "git") return await checks.run(agent, command, signal);
    const { run, explain } = checks.of(agent, command);
    await this.#isolation.open(agent, signal);
    const { checker } = await this.#isolation.worktrees();
    const output = await checker.check(worktree, run, this.#isolation.openOptionsFor(agent, signal));
    return output === undefined ? undefined : await explain(output, signal, await this.#baselineOf(agent, worktree));
  }

  async #baselineOf(agent: Agent, worktree: Worktree): Promise<Baseline | undefined> {
    if (worktree.kind !== "git") return undefined;
    const worktrees = await this.#isolation.worktrees();
    const { base, work } = await worktrees.versionsOf(worktree);
    const options = this.#isolation.openOptionsFor(agent, this.#deps.tree.signal);
    return { id: base, work, run: (check) => worktrees.checker.checkWithout(worktree, check, options) };
  }

  /** Merges an agent that has finished. */
  async mergeFinished(child: Agent, into: Agent, request: MergeRequest): Promise<MergeOutcome> {
    // A merge would take half of a descendant's work, and a check would take back what it writes meanwhile.
    const { tree } = this.#deps;
    const { root } = tree.workspaceOf(child);
    const busy = subtreeOf(child).find((each) => each.pending && tree.workspaceOf(each).root === root);
    const advice = tree.state.suspended
      ? "The session is suspended, so resume or stop it first."
      : "Wait for its result first.";
    if (busy) throw new Refusal(`${busy.path} is still at work. ${advice}`);
    try {
      const outcome = await this.merge(child, into, { ...request, again: true });
      // The user will fix it in the folder, so that must exist.
      if (request.byHost && outcome.outcome !== "merged")
        await tree.openWorkspace(child, request.signal, { whole: true });
      return outcome;
    } finally {
      if (!child.pending) await this.#isolation.tidy(child, true);
    }
  }

  async merge(child: Agent, into: Agent, request: MergeRequest & { again?: boolean }): Promise<MergeOutcome> {
    const { tree, checks } = this.#deps;
    const { signal, byHost, again, check: command = child.spec.check } = request;
    using _held = await this.#isolation.hold(child, signal);
    using _target = child.spec.worktree && (await this.#isolation.hold(into, signal));
    const [worktree, worktrees] = await this.#prepare(child, into, signal);
    const departure = !child.spec.check || command === child.spec.check ? undefined : command ? "replaced" : "skipped";
    const check = command ? checks.of(child, command) : undefined;
    using log = this.#logOf(child, into, { byHost, check: departure }, signal);
    const result = await worktrees.merge(worktree, tree.workspaceOf(into), {
      ...this.#isolation.openOptionsFor(child, signal),
      check: check?.run,
      admit: byHost ? undefined : (files) => this.#authorizeFiles(child, into, inWorkspace(worktree, files), signal),
      again,
      log,
    });
    if (result.outcome === "merged") {
      // With nothing to write, it counts as merged all the same.
      if (result.already ? child.work?.branch : result.files.length === 0) {
        tree.record(into.path, {
          type: "merged",
          child: child.path,
          files: [],
          commit: child.lastMerge,
          byHost,
          check: departure,
        });
      }
      const edited = result.edited && { edited: inWorkspace(worktree, result.edited) };
      return {
        ...result,
        ...edited,
        files: inWorkspace(worktree, result.files),
        ...(departure && { check: departure }),
      };
    }
    if (result.outcome === "check_failed" && check) {
      const failure = await check.explain(result.output, signal, await this.#baselineOf(child, worktree));
      return { ...failure, feedback: failure.feedback && `${failure.feedback}\n${COMBINED}` };
    }
    const { files = [], advice = "", cause } = result.outcome === "conflict" ? result : {};
    const what = cause
      ? "can't be told apart from what the set-up command wrote"
      : "conflicts with changes made meanwhile";
    const problem = `The work ${what} in: ${someOf(files)}.`;
    return { outcome: "merge_conflict", problem, feedback: [problem, advice, ...(cause ? [] : [COMBINED])].join("\n") };
  }

  /** Brings the parent's present files into an agent's worktree. Returns advice, if that leaves a conflict. */
  async catchUp(agent: Agent, signal: AbortSignal): Promise<string | undefined> {
    const { parent, spec } = agent;
    if (!parent || spec.worktree?.kind !== "git") return undefined;
    await this.#isolation.open(parent, signal);
    const from = this.#deps.tree.workspaceOf(parent);
    const worktrees = await this.#isolation.worktrees();
    return await worktrees.catchUp(spec.worktree, from, this.#isolation.openOptionsFor(agent, signal));
  }

  async undo(child: Agent, into: Agent, signal: AbortSignal): Promise<{ files: string[]; diffstat: string }> {
    const { tree } = this.#deps;
    using _held = await this.#isolation.hold(child, signal);
    // A result that is on its way would say that the work is merged.
    await this.#awaitingResult.get(child);
    const [worktree, worktrees] = await this.#prepare(child, into, signal);
    const changes = await worktrees.undo(worktree, tree.workspaceOf(into), {
      signal,
      async onUndone(changed) {
        const files = inWorkspace(worktree, changed);
        tree.record(into.path, { type: "merged", child: child.path, files, undone: true, byHost: true });
        await tree.journal.committed();
      },
    });
    return { ...changes, files: inWorkspace(worktree, changes.files) };
  }

  /**
   * Finishes a merge that a crash cut short. It may have changed some of the parent's files, and a stop won't rerun it.
   */
  async #finishCutShort(child: Agent, worktree: Worktree): Promise<void> {
    const { tree } = this.#deps;
    const worktrees = await this.#isolation.worktrees();
    const { parent } = child;
    if (!parent || !(await worktrees.isApplying(worktree))) return;
    using log = this.#logOf(child, parent, {}, tree.signal);
    await this.#isolation.open(parent, tree.signal);
    // If it can't be finished, the result says so.
    await worktrees.finishMerge(worktree, tree.workspaceOf(parent), { log, signal: tree.signal }).catch(() => {});
  }

  /** Journals a merge's steps. Disposing it ends one that didn't get as far as the parent's files. */
  #logOf(
    child: Agent,
    into: Agent,
    facts: Pick<Event<"merged">, "byHost" | "check">,
    signal: AbortSignal,
  ): MergeLog & Disposable {
    const { tree } = this.#deps;
    const record = (step?: MergeStep, holder?: number) => tree.record(child.path, { type: "merge_step", step, holder });
    return {
      last: child.lastMerge,
      async step(step, holder) {
        signal.throwIfAborted();
        record(step, holder);
        if (step === "applying") await tree.journal.committed();
      },
      applied: async (commit, changed) => {
        const files = child.spec.worktree ? inWorkspace(child.spec.worktree, changed) : changed;
        tree.record(into.path, { type: "merged", child: child.path, files, commit, ...facts });
        if (tree.turns.get(child)?.signal === signal) {
          const { promise, resolve } = Promise.withResolvers<void>();
          this.#awaitingResult.set(child, promise);
          onAbort(signal, () => resolve(void this.#awaitingResult.delete(child)));
        }
        await tree.journal.committed();
      },
      [Symbol.dispose]() {
        if (child.merging && !tree.signal.aborted) record();
      },
    };
  }

  /**
   * A child's commands can write more of its worktree than it could of the parent's files: what is outside the
   * workspace's folder, and the copy of a protected file, such as one that a hook links to.
   */
  async #authorizeFiles(child: Agent, into: Agent, files: string[], signal: AbortSignal): Promise<void> {
    const { tree, setup } = this.#deps;
    const [own, target] = [tree.workspaceOf(child), tree.workspaceOf(into)];
    const rules = lockingRules(setup.settings.deny);
    for (const path of rules.length > 0 ? files : []) {
      const denial = findDenial(rules, ["edit"], target, locate(target, join(target.root, path)));
      if (denial) throw new Refusal(`The merge would change ${path}, which the deny rule ${denial.text} forbids.`);
    }
    if (tree.modeOf(child) === "full") return;
    const [isOwnGuarded, isGuarded] = [protectionIn(own.root, setup.home), protectionIn(target.root, setup.home)];
    for (const path of files) {
      // A command can write a repository's hook unasked, once it has spoiled the HEAD in its own copy.
      const wasAsked = isOwnGuarded(join(own.root, path)) && !controlsGit(join(target.root, path));
      if (!path.startsWith("../") && (!isGuarded(join(target.root, path)) || wasAsked)) continue;
      // An answer is for this version of the file alone.
      const call = { id: newId("c", setup.random), tool: "merge_agent", input: { target: child.path } };
      await authorize(tree, child, call, { kind: "write", path }, signal, target);
    }
  }

  async #prepare({ path, spec }: Agent, into: Agent, signal: AbortSignal): Promise<[Worktree, Worktrees]> {
    if (!spec.worktree) throw new Refusal(`${path} has no worktree. Its changes are already in its parent's files.`);
    if (this.#deps.tree.modeOf(into) === "read-only")
      throw new Refusal("A merge changes files, which read-only mode forbids.");
    await this.#isolation.open(into, signal);
    return [spec.worktree, await this.#isolation.worktrees()];
  }
}
