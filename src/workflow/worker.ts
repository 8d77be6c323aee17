/** Runs units: an agent, a command or a function, with their retries and time limits. */
import { findOutput } from "../agent/output.ts";
import { abortable, onAbort } from "../core/abort.ts";
import { messageOf, Refusal } from "../core/errors.ts";
import type { Head } from "../core/events.ts";
import { newId } from "../core/ids.ts";
import type { Report, Spawn, SpawnOptions } from "../core/spawn.ts";
import { type Agent, callKey } from "../core/state.ts";
import type { JobOutcome } from "../core/task.ts";
import { type Attempt, isModels, type WorkflowState } from "../core/workflow.ts";
import { authorize } from "../tree/approvals.ts";
import { stop } from "../tree/cancel.ts";
import { resultAt } from "../tree/settle.ts";
import type { Tree } from "../tree/tree.ts";
import { wait } from "../tree/wait.ts";
import { readOutput } from "../workspace/output.ts";
import type { AgentParameters } from "./definition.ts";
import { textOf } from "./references.ts";
import type { Ending, Unit, Work } from "./unit.ts";

const MOST_OUTPUT_BYTES = 4 * 2 ** 20;

/** What a running workflow is given by its session. */
export interface Parts {
  tree: Tree;
  workflow: WorkflowState;
  owner: Agent;
  /** The task's: it aborts on a stop and on a suspension. */
  signal: AbortSignal;
  /** Seconds, for a command or function with no `timeout`. */
  usualTimeout: number;
  spawn: Spawn;
  optionsOf(parameters: AgentParameters & { message: string }): SpawnOptions;
  /** Runs a command that has been allowed. */
  execute(
    command: Command & { purpose: string; file: string; timeoutMs: number; signal: AbortSignal },
  ): Promise<JobOutcome>;
}

type Command = Omit<Extract<Work, { kind: "shell" }>, "kind">;

/** How an attempt ended. After a `final` one, another would end the same way or was not wanted. */
interface Try extends Ending {
  final?: boolean;
  tokens?: number;
}

export class Worker {
  readonly #parts: Parts;
  readonly #running = new Set<AbortController>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** `first` is an attempt that has begun before. Once the task's signal aborts, the ending means nothing. */
  async run(unit: Unit, first: Attempt = { attempt: 0 }): Promise<Ending> {
    const { retries = 0, token_budget = Number.POSITIVE_INFINITY } = unit.node.spec;
    let failure: Report | undefined;
    for (let attempt = first; ; ) {
      const controller = new AbortController();
      this.#running.add(controller);
      const ending = await this.#try(unit, attempt, controller, failure).catch(
        (error): Try => ({ status: "failed", text: messageOf(error) }),
      );
      this.#running.delete(controller);
      if (ending.status === "completed" || this.#parts.signal.aborted) return ending;
      if (this.#cancellation) return { ...ending, status: "stopped", text: this.#cancellation, result: undefined };
      const spent = (attempt.spent ?? 0) + (ending.tokens ?? 0);
      if (ending.final || attempt.attempt >= retries || spent >= token_budget) return ending;
      failure = { from: `an earlier attempt at ${unit.name}`, status: ending.status, text: ending.text };
      attempt = { attempt: attempt.attempt + 1, spent };
    }
  }

  #cancellation?: string;

  cancelAll(reason: string): void {
    this.#cancellation = reason;
    for (const controller of this.#running) controller.abort(new Refusal(reason));
  }

  /** The node's own parameters win over a coordinator's. */
  async spawn(
    unit: Unit,
    attempt: Attempt,
    signal: AbortSignal,
    chosen?: SpawnOptions,
    failure?: Report,
  ): Promise<Agent> {
    const { tree, workflow, owner, spawn, optionsOf } = this.#parts;
    const { message, check, reports } = unit.work as Extract<Work, { kind: "agent" }>;
    const own = optionsOf({ ...unit.node.spec, check: check?.command, message });
    const options: SpawnOptions = {
      ...chosen,
      ...Object.fromEntries(Object.entries(own).filter(([, value]) => value !== undefined)),
      name: own.name ?? unit.name,
      message: [message, chosen?.message].filter(Boolean).join("\n\n"),
      checkEnv: check?.env,
    };
    if (options.tokenBudget) options.tokenBudget -= attempt.spent ?? 0;
    if (isModels(tree.state, workflow.id)) tree.registry.checkRoomFor(1);
    const origin = { parent: owner, owner: workflow.id, call: attempt.call, signal };
    return await spawn({ ...origin, reports: failure ? [...reports, failure] : reports }, options).accepted;
  }

  /** How a unit ended, from the journal. */
  recall({ seq, status, result }: Head<"node_ended">): Ending {
    if (result !== undefined) return this.#endingAt(result);
    const { text, output } = this.#parts.tree.journal.event<"node_ended">(seq).body;
    return { status, output, text: text ?? textOf(output) };
  }

  #try(unit: Unit, attempt: Attempt, controller: AbortController, failure?: Report): Promise<Try> {
    const { work } = unit;
    if (work.kind === "agent") return this.#ask(unit, attempt, controller, failure);
    return work.kind === "shell"
      ? this.#execute(unit, work, attempt, controller)
      : this.#call(unit, work, attempt, controller);
  }

  async #ask(unit: Unit, attempt: Attempt, controller: AbortController, failure?: Report): Promise<Try> {
    const { tree, workflow, signal } = this.#parts;
    const { call = `${workflow.id}-${tree.state.seq}` } = attempt;
    if (attempt.call === undefined) this.begin(unit, { ...attempt, call });
    using _limit = this.#limit(unit.node.spec.timeout, controller);
    const choice = workflow.chosen.get(unit.name);
    const chosen = choice && tree.journal.event<"node_chosen">(choice.seq).body;
    const agent =
      this.agentOf(call) ?? (await this.spawn(unit, { ...attempt, call }, controller.signal, chosen, failure));
    // When the task ends, its agents are stopped or left to resume as a whole.
    using _stop = onAbort(controller.signal, () => signal.aborted || stop(tree, agent));
    await wait(tree, { waiter: workflow.id, targets: [agent], signal });
    const ending = this.#endingAt(agent.lastResult ?? 0);
    if (!controller.signal.aborted || ending.status !== "stopped") return ending;
    return {
      status: "failed",
      text: `${messageOf(controller.signal.reason)}\n\n${ending.text}`,
      tokens: ending.tokens,
    };
  }

  async #execute(unit: Unit, { command, env }: Command, attempt: Attempt, { signal }: AbortController): Promise<Try> {
    const { tree, workflow, owner, execute, usualTimeout } = this.#parts;
    const { timeout = usualTimeout } = unit.node.spec;
    const purpose = `${workflow.id} ${unit.name}`;
    await authorize(
      tree,
      owner,
      { id: purpose, tool: "bash", input: { command, env } },
      { kind: "shell", command },
      signal,
    );
    using _slot = await tree.slots.acquire({ parent: owner, begun: true }, signal);
    await this.#commitStart(unit, attempt, signal);
    const file = tree.tasks.fileOf(newId("c", tree.parts.random));
    const { text, failed } = await execute({ command, env, purpose, file, signal, timeoutMs: timeout * 1000 });
    if (failed) return { status: "failed", text };
    const { text: whole, skipped, remaining } = readOutput(file, 0, MOST_OUTPUT_BYTES);
    // Half an output must not pass for the whole, so a longer one has no value.
    return fitted(unit, { status: "completed", text, output: skipped || remaining ? undefined : whole.trimEnd() });
  }

  async #call(
    unit: Unit,
    work: Extract<Work, { kind: "function" }>,
    attempt: Attempt,
    controller: AbortController,
  ): Promise<Try> {
    const { signal } = controller;
    await this.#commitStart(unit, attempt, signal);
    using _limit = this.#limit(unit.node.spec.timeout ?? this.#parts.usualTimeout, controller);
    const returned = work.run({ ...work.scope, signal });
    const value = returned instanceof Promise ? await abortable(returned, signal) : await returned;
    // Dependants get what they would get from the journal after a crash.
    const json: string | undefined = JSON.stringify(value, refuseLoss);
    const output = json && JSON.parse(json);
    return fitted(unit, { status: "completed", text: textOf(output), output }, json);
  }

  begin({ name, key }: Unit, attempt: Attempt): void {
    const { tree, owner, workflow } = this.#parts;
    tree.record(owner.path, { type: "node_started", workflow: workflow.id, node: name, key, ...attempt });
  }

  agentOf(call: string): Agent | undefined {
    return this.#parts.tree.state.agentsByCall.get(callKey(this.#parts.owner.path, call));
  }

  async #commitStart(unit: Unit, { attempt }: Attempt, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    this.begin(unit, { attempt });
    await this.#parts.tree.journal.committed();
    signal.throwIfAborted();
  }

  #limit(seconds: number | undefined, controller: AbortController): Disposable | undefined {
    const giveUp = () => controller.abort(new Refusal(`Timed out after ${seconds} s.`));
    return seconds === undefined ? undefined : this.#parts.tree.parts.clock.after(seconds * 1000, giveUp);
  }

  #endingAt(result: number): Try {
    const {
      path,
      stop_reason,
      partial,
      error,
      text,
      output = text,
      tokens,
      branch,
      merged,
    } = resultAt(this.#parts.tree.journal, result);
    const isCut = stop_reason === "stopped" || stop_reason === "interrupted";
    const status = stop_reason === "done" ? "completed" : isCut ? "stopped" : partial ? "partial" : "failed";
    const parts = [
      status !== "completed" && `${path} ended with ${stop_reason}. ${error ?? ""}`.trim(),
      text,
      branch && !merged && `[The work of ${path} is on the branch ${branch}, and not merged.]`,
    ];
    const final = isCut || stop_reason === "budget_exceeded";
    return { status, text: parts.filter(Boolean).join("\n\n"), output, result, tokens, final };
  }
}

function fitted({ node }: Unit, ending: Ending, json = textOf(ending.output)): Ending {
  const found = node.spec.output_schema && findOutput([json.trim()], node.spec.output_schema);
  if (!found) return ending;
  if ("output" in found) return { ...ending, output: found.output };
  return { status: "failed", text: `The output doesn't fit output_schema. ${found.fault}` };
}

function refuseLoss(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key];
  const kind = typeof original === "object" && original?.constructor?.name;
  if (!kind || kind === "Object" || kind === "Array") return value;
  throw new Refusal(`A node's output must be plain JSON data, and this has a ${kind}.`);
}
