/** One workflow at work, as the job of its task. */

import { appendFileSync } from "node:fs";
import { Refusal } from "../core/errors.ts";
import type { Agent } from "../core/state.ts";
import type { Job, JobOutcome } from "../core/task.ts";
import { brief } from "../core/text.ts";
import { isModels, type NodeStatus } from "../core/workflow.ts";
import { type Choice, Guide } from "./guide.ts";
import type { Parts } from "./nodes/attempt.ts";
import type { Plan } from "./plan.ts";
import { Scheduler } from "./scheduler.ts";
import { countsOf, summaryOf, unitsIn } from "./summary.ts";

export { planOf } from "./plan.ts";

/** A running workflow updates its task this often at most. */
const UPDATE_MS = 100;

export interface Standing<Outputs = Record<string, unknown>> {
  /** Of the nodes that completed. That of a `for_each` is a list. */
  outputs: Partial<Outputs>;
  /** Of the nodes that ended, and of the elements of each `for_each`. */
  nodes: Record<string, { status: NodeStatus; text: string }>;
  counts: Record<NodeStatus, number>;
}

export class WorkflowRun {
  readonly #plan: Plan;
  readonly #parts: Parts;
  readonly #scheduler: Scheduler;
  #guide?: Guide;

  constructor(plan: Plan, parts: Parts) {
    this.#plan = plan;
    this.#parts = parts;
    this.#scheduler = new Scheduler(plan, parts);
  }

  /** The task's file gets a line for each node that ends. */
  async run({ file, progress }: Parameters<Job["run"]>[0]): Promise<JobOutcome> {
    const scheduler = this.#scheduler;
    const { tree, workflow } = this.#parts;
    using guide = this.#plan.mode === "guided" ? new Guide(scheduler, this.#parts) : undefined;
    this.#guide = guide;
    const lines: string[] = [];
    let timer: Disposable | undefined;
    const flush = () => {
      timer?.[Symbol.dispose]();
      timer = undefined;
      if (lines.length === 0) return;
      try {
        appendFileSync(file, lines.splice(0).join(""), { mode: 0o600 });
        progress(`${scheduler.progress.join(" of ")} nodes ended`);
      } catch (error) {
        tree.end(error as Error);
      }
    };
    using _flush = { [Symbol.dispose]: flush };
    scheduler.onChange = (ended) => {
      if (ended.length > 0) timer ??= tree.parts.clock.after(UPDATE_MS, flush);
      for (const { name, status, text } of ended) lines.push(`${name}: ${status}. ${brief(text, 200)}\n`);
      guide?.tell(ended);
    };
    await scheduler.run();
    // A coordinator has had each result already.
    return summaryOf(this.#plan.name, [...scheduler.steps.values()], {
      withResults: !guide,
      isForModel: isModels(tree.state, workflow.id),
    });
  }

  async start(choice: Choice): Promise<Agent> {
    if (!this.#guide) throw new Refusal(`${this.#parts.workflow.id} is automatic, and starts its nodes by itself.`);
    return await this.#guide.start(choice);
  }

  standing(): Standing {
    const steps = [...this.#scheduler.steps.values()];
    const standing: Standing = { outputs: {}, nodes: {}, counts: countsOf(unitsIn(steps)) };
    for (const outcome of steps.flatMap((step) => step.outcome ?? [])) {
      if (outcome.status === "completed") standing.outputs[outcome.name] = outcome.output;
      for (const { name, status, text } of [outcome, ...(outcome.elements ?? [])])
        standing.nodes[name] = { status, text };
    }
    return standing;
  }
}
