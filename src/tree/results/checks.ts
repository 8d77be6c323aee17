/** Runs agents' checks, and tells a check that the work broke from one that fails anyway. */

import { abortable } from "../../core/abort.ts";
import type { Workspace } from "../../core/authority.ts";
import { newId } from "../../core/ids.ts";
import { replyTextOf } from "../../core/model.ts";
import type { Agent, PendingResult } from "../../core/state.ts";
import { abridge } from "../../core/text.ts";
import type { Verdict } from "../advance.ts";
import type { Uses } from "../kernel.ts";

const BLAME = "Check at fault:";
const BLAMES = /^\W*check at fault\W*:/im;

/** Why work wasn't accepted. `problem` is for whoever asked, and `feedback` for the agent, unless it can do nothing. */
export interface WorkFault {
  outcome: "merge_conflict" | "check_failed";
  problem: string;
  feedback?: string;
}

/** The files that an agent began from, on which its check can run without its work. */
export interface Baseline {
  /** Agents whose baselines have one id share a run. */
  id: string;
  /** Differs whenever the agent's work does. Empty if it has none. */
  work: string;
  run(check: AgentCheck["run"]): Promise<string | undefined>;
}

export interface AgentCheck {
  /** Runs the check. Gives its output if it fails, and otherwise undefined. */
  run(workspace: Workspace, signal: AbortSignal): Promise<string | undefined>;
  /** Describes that failure for the agent and for whoever gave it the job. */
  explain(output: string, signal: AbortSignal, baseline?: Baseline): Promise<WorkFault>;
}

export function verdictOn(fault?: WorkFault): Verdict {
  return fault ? { rejection: { stop_reason: fault.outcome, error: fault.problem, feedback: fault.feedback } } : {};
}

/** What is known of a command since it last passed. */
interface FailureRecord {
  /** What it prints without anyone's work, by the files that it ran on. Undefined where it passes. */
  without: Map<string, Promise<string | undefined>>;
  /** An agent has found the check itself to be at fault. */
  isBlamed?: boolean;
  /** By output, the first agent whose result reported this failure. */
  reportedBy: Map<string, string>;
}

export class Checks {
  readonly #deps: Uses<"tree" | "runCommand">;
  readonly #failing = new Map<string, FailureRecord>();
  /** The work and the output that an agent was last sent back for. */
  readonly #sentBack = new WeakMap<PendingResult, string>();

  constructor(deps: Uses<"tree" | "runCommand">) {
    this.#deps = deps;
  }

  /** Checks the files that an agent works in, as they are. */
  async run(agent: Agent, command: string, signal: AbortSignal): Promise<WorkFault | undefined> {
    const { tree } = this.#deps;
    const { run, explain } = this.of(agent, command);
    await tree.openWorkspace(agent, signal);
    const output = await run(tree.workspaceOf(agent), signal);
    return output === undefined ? undefined : await explain(output, signal);
  }

  of(agent: Agent, command: string): AgentCheck {
    const { tree, runCommand } = this.#deps;
    const env = agent.spec.check_env;
    const key = JSON.stringify([command, env]);
    // An approval lasts until the agent's result. A finished agent has no result to come, so each of its checks asks
    // anew.
    const purpose = agent.pending ? "check" : newId("c", tree.deps.random);
    const attempt: AgentCheck["run"] = async ({ root, writable, copy }, signal) => {
      const workspace = { ...tree.workspaceOf(agent), root, writable, copy };
      const { failed, text } = await runCommand(agent, { command, purpose, env, workspace, signal, isCheck: true });
      return failed ? text : undefined;
    };
    return {
      run: async (workspace, signal) => {
        const output = await attempt(workspace, signal);
        if (output === undefined) this.#failing.delete(key);
        return output;
      },
      explain: async (output, signal, baseline) => {
        const failing = this.#failing.get(key) ?? { without: new Map(), reportedBy: new Map() };
        this.#failing.set(key, failing);
        const trial = baseline && this.#tryWithout(baseline, attempt, failing, output);
        return this.#explain(agent, command, output, failing, trial && (await abortable(trial, signal)));
      },
    };
  }

  /** Runs the check on the baseline, once for all agents that share it. If it can't be run, the output is undefined. */
  async #tryWithout({ id, work, run }: Baseline, check: AgentCheck["run"], { without }: FailureRecord, output: string) {
    if (!work) return { work, output };
    if (!without.has(id)) {
      const trial = run(check).catch(() => void without.delete(id));
      without.set(id, trial);
      this.#deps.tree.track(trial);
    }
    return { work, output: await without.get(id) };
  }

  #explain(
    agent: Agent,
    command: string,
    output: string,
    failing: FailureRecord,
    without?: { work: string; output?: string },
  ): WorkFault {
    const { pending, path } = agent;
    const outcome = "check_failed";
    const problem = `The check \`${command}\` failed:\n${output}`;
    const isBlamed = this.#blames(agent);
    if (without?.output === undefined) {
      if (isBlamed) return { outcome, problem: `${path} says that the check itself is at fault. ${problem}` };
      const advice = `Fix the cause, then answer again. If the check itself is wrong, begin your answer with "${BLAME}".`;
      return { outcome, problem, feedback: `${problem}\n${advice}` };
    }

    // Only the agent knows whether making it pass is its job, so it is asked once.
    const gist = normalised(output);
    const isSame = gist === normalised(without.output);
    failing.isBlamed ||= isBlamed;
    const hasGivenUp = pending && this.#sentBack.get(pending) === without.work + gist;
    if (pending && !isBlamed && !hasGivenUp && !(failing.isBlamed && isSame)) {
      this.#sentBack.set(pending, without.work + gist);
      const difference = isSame ? " in the same way." : `, and then prints:\n${abridge(without.output, 2000)}`;
      const advice = `If your job is to make it pass, fix the cause and answer again. If not, change nothing more, and begin your answer with "${BLAME}".`;
      const feedback = `${problem}\nIt also fails without your work${difference}\n${advice}`;
      return { outcome, problem: `${problem}\nIt also fails without this work.`, feedback };
    }

    const summary = `The check \`${command}\` also fails without this work, which is kept.`;
    const first = pending && failing.reportedBy.get(gist);
    if (first && first !== path) return { outcome, problem: `${summary} It prints the same as for ${first}.` };
    failing.reportedBy.set(gist, path);
    const advice = "Fix what it needs, or merge the work with another check or none.";
    return { outcome, problem: `${summary} ${advice} With the work it prints:\n${output}` };
  }

  #blames({ pending }: Agent): boolean {
    const last = pending?.answers.at(-1);
    return last !== undefined && BLAMES.test(replyTextOf(this.#deps.tree.journal.event<"replied">(last).body));
  }
}

/** Output without what differs from run to run, such as times and the names of temporary files. */
function normalised(output: string): string {
  return output.replace(/\/\S+/g, "/").replace(/\d[\d.]*/g, "0");
}
