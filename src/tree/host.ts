/** The program outside the tree, as one more party that starts work and waits for results. */

import type { JSONSchema7 } from "@ai-sdk/provider";
import type * as z from "zod";
import { asJsonSchema } from "../agent/output-schema.ts";
import { abortable } from "../core/abort.ts";
import { messageOf, Refusal } from "../core/errors.ts";
import type { Suspension } from "../core/events.ts";
import { checkKeys } from "../core/options.ts";
import { HOST, ROOT } from "../core/paths.ts";
import { OUTCOMES, type Result } from "../core/result.ts";
import type { SpawnParams as Recorded, Spawned } from "../core/spawn.ts";
import type { Usage } from "../core/usage.ts";
import { resume } from "./cancel.ts";
import type { Uses } from "./kernel.ts";
import { resultAt, workSoFar } from "./results/record.ts";
import type { ConfigDeps } from "./spawn/config.ts";
import { refreshRoot } from "./spawn/root.ts";
import type { Tree } from "./tree.ts";
import { TREE, until } from "./until.ts";
import { type Target, type WaitOutcome, wait } from "./wait.ts";

/** A child's job, and how it differs from its role. */
export interface SpawnOptions extends Omit<Recorded, "outputSchema"> {
  /** What its answer must fit. The result then has the parsed JSON as `output`. */
  outputSchema?: JSONSchema7 | z.ZodType;
}

/** Ends a wait early. Neither cancels the work. */
export interface WaitOptions {
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** The root's result, for a whole run. */
export interface RunResult extends Result {
  /** The session's id. */
  session: string;
  /** Of the whole tree, also before a resume. */
  usage: Usage;
  /** Why the run stopped short. Running again with no prompt goes on with it. */
  suspended?: Suspension;
}

/** The result for a child whose spawn failed. */
export function failedSpawn(path: string, error: unknown): Result {
  const nothing = { text: "", files: [], tool_calls: 0, tokens: 0, duration_ms: 0 };
  return { path, stop_reason: "error", ...OUTCOMES.error, error: messageOf(error), ...nothing };
}

type Deps = ConfigDeps & Uses<"tree" | "spawn">;

export class Host {
  readonly #deps: Deps;
  readonly tree: Tree;
  /** The host has started work in this process. */
  hasStarted = false;
  /** By id, the spawns that failed after `spawn` had returned, until a wait reports them. They are not journaled. */
  readonly failed = new Map<string, Result>();
  /** Spawns that are still being prepared. */
  readonly #preparing = new Set<Promise<unknown>>();
  #spawnController = new AbortController();

  constructor(deps: Deps) {
    this.#deps = deps;
    this.tree = deps.tree;
  }

  /** Starts work, and resumes the session if it is suspended. */
  start<T>(work: () => T): T {
    this.tree.signal.throwIfAborted();
    if (!this.hasStarted) refreshRoot(this.#deps);
    this.hasStarted = true;
    const started = work();
    resume(this.tree);
    return started;
  }

  spawn(options: SpawnOptions): Spawned {
    const origin = { parent: this.tree.registry.root, owner: HOST, signal: this.#spawnController.signal };
    const outputSchema = asJsonSchema(options?.outputSchema);
    const spawned = this.start(() => this.#deps.spawn(origin, { ...options, outputSchema }));
    if (!this.tree.state.agents.has(spawned.path)) {
      const preparation: Promise<unknown> = spawned.accepted
        .catch((error) => this.failed.set(spawned.id, failedSpawn(spawned.path, error)))
        .then(() => this.#preparing.delete(preparation));
      this.#preparing.add(preparation);
    }
    return spawned;
  }

  cancelPendingSpawns(): void {
    this.#spawnController.abort(new Refusal("The spawn was cancelled."));
    this.#spawnController = new AbortController();
  }

  /** Throws if the session is suspended meanwhile, since no result can come then. */
  async wait(targets: Target[] | undefined, options: WaitOptions): Promise<WaitOutcome> {
    const { tree } = this;
    const signal = this.#signalOf(options);
    signal.throwIfAborted();
    const outcome = await wait(tree, { waiter: HOST, targets, timeoutMs: options.timeoutMs, signal });
    await tree.journal.committed();
    if (outcome.reason !== "suspended") return outcome;
    throw new Refusal(`The session is suspended. ${tree.state.suspended?.message}`);
  }

  async waitAny(options: WaitOptions): Promise<Result | undefined> {
    if (this.#preparing.size > 0) await abortable(Promise.all(this.#preparing), this.#signalOf(options));
    for (const [id, result] of this.failed) {
      this.failed.delete(id);
      return result;
    }
    const [message] = (await this.wait(undefined, options)).collected;
    return message && resultAt(this.tree, message.seq);
  }

  /** Resolves when the tree is quiet, or suspended. */
  async finish(): Promise<RunResult> {
    const { tree } = this;
    if (this.#preparing.size > 0) await Promise.all(this.#preparing);
    const amendedResult = () =>
      tree.extensions.with("amendRunResult").reduce((result, each) => each.amendRunResult(result), this.#runResult());
    const attempt = () => (tree.isQuiet || tree.state.suspended ? amendedResult() : undefined);
    const result = await until(tree, [TREE], attempt, { signal: tree.signal });
    await tree.journal.committed();
    return result as RunResult;
  }

  #signalOf(options: WaitOptions): AbortSignal {
    checkKeys("A wait", options, ["timeoutMs", "signal"]);
    return options.signal ? AbortSignal.any([options.signal, this.tree.signal]) : this.tree.signal;
  }

  #runResult(): RunResult {
    const { state, journal, registry, deps } = this.tree;
    const { root } = registry;
    const { run, suspended } = state;
    const results = run.results.map((seq) => resultAt(this.tree, seq));
    const last = results.at(-1);
    const texts = results.filter((each) => each === last || each.stop_reason === "done").map(({ text }) => text);
    if (root.pending) texts.push(...workSoFar(journal, root, root.pending));
    const cause = suspended && (suspended.reason === "budget" ? "budget_exceeded" : "interrupted");
    return {
      path: ROOT,
      stop_reason: "done",
      ...OUTCOMES.done,
      tool_calls: 0,
      duration_ms: 0,
      ...last,
      ...(cause && { stop_reason: cause, ...OUTCOMES.interrupted, suspended }),
      text: texts.filter(Boolean).join("\n\n"),
      files: [...new Set(results.flatMap(({ files }) => files))],
      tokens: run.tokens,
      budget: deps.limits.budget,
      session: deps.folder.id,
      usage: { ...run.usage },
    };
  }
}
