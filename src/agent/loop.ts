/** Covey's own runner: the one loop of the root and of every child. */

import { maxStepsOf, promptOf } from "../core/agent-config.ts";
import type { AgentConfig } from "../core/events.ts";
import type { Model } from "../core/model.ts";
import type { Ending } from "../core/result.ts";
import type { Runner, Turn } from "../core/runner.ts";
import type { Agent } from "../core/state.ts";
import type { Tool } from "../core/tool.ts";
import { estimateTokens } from "../core/usage.ts";
import { ask } from "./ask.ts";
import { runCalls } from "./calls.ts";
import { compact } from "./compact.ts";
import { HeadStarts } from "./fork.ts";
import { Histories } from "./histories.ts";
import type { History } from "./history.ts";
import { checkRepeats } from "./nudges.ts";
import { OutOfBudget } from "./request.ts";
import type { Step } from "./step.ts";

export interface LoopDeps extends Pick<Step, "shell" | "clock" | "limits"> {
  modelOf(id: string): Model;
  toolOf(agent: Agent, name: string): Tool | undefined;
  /** Markdown notes on the agent's work so far, for its summary. */
  recap(path: string, history: History): string;
  configFor(agent: Agent, role: string): AgentConfig;
  /** For a role that has just taken over. */
  afterHandoff?(turn: Turn): Promise<void>;
  /** Before and after a step's calls, while none of them runs. */
  betweenCalls?(turn: Turn): Promise<void>;
}

export class Loop implements Runner {
  readonly #deps: LoopDeps;
  readonly #headStarts: HeadStarts;
  readonly #histories = new Histories();
  /** Agents of one role share one prompt object, which lets a provider convert its tools once. */
  readonly #prompts = new Map<number, Pick<Step, "prompt" | "promptTokens">>();

  constructor(deps: LoopDeps) {
    this.#deps = deps;
    this.#headStarts = new HeadStarts(deps.clock);
  }

  async run(turn: Turn): Promise<Ending> {
    const { agent } = turn;
    const { fork } = agent.spec;
    const isNewFork = fork?.turns === "all" && !agent.begun;
    using headStart = isNewFork ? await this.#headStarts.take(fork.until, turn.signal) : undefined;
    const history = this.#histories.of(turn);
    turn.follow((event) => history.apply(event));
    for (;;) {
      const { role } = agent.spec;
      if (history.calls.length > 0) {
        await this.#deps.betweenCalls?.(turn);
        await runCalls(this.#stepOf(turn, history));
        await this.#deps.betweenCalls?.(turn);
      }
      if (agent.spec.role !== role) await this.#deps.afterHandoff?.(turn);
      const ending = await this.step(turn, history, () => headStart?.[Symbol.dispose]());
      if (ending) return ending;
    }
  }

  /** Makes the next request. The history must have no open call. Returns how the turn ends, if it does. */
  async step(turn: Turn, history: History, onBegin?: () => void): Promise<Ending | undefined> {
    const { agent, pending } = turn;
    const { maxSteps } = this.#deps.limits;
    try {
      const asked = history.compactionAsked;
      // Compacting now would hide that the agent has answered, so it is put off until the next request.
      if (history.hasAnswered && !asked?.idle && !turn.hasMail()) return { stop_reason: "done" };
      if (asked && history.reducible) await compact(this.#stepOf(turn, history));
      if (asked?.idle && !turn.hasMail()) return { stop_reason: "done" };
      if (pending.steps >= maxStepsOf(agent.spec, maxSteps)) return { stop_reason: "max_steps" };
      const ending = checkRepeats({ turn, history }) ?? (await ask(this.#stepOf(turn, history), onBegin));
      // After an answer, the next step's check lets mail that came meanwhile extend the turn.
      return ending?.stop_reason === "done" ? undefined : ending;
    } catch (error) {
      if (error instanceof OutOfBudget) return { stop_reason: "budget_exceeded" };
      throw error;
    }
  }

  /** Runs some of the open calls. A runner may divide them between processes. */
  call(turn: Turn, history: History, ids: string[]): Promise<void> {
    const calls = history.calls.filter(({ id }) => ids.includes(id));
    return runCalls(this.#stepOf(turn, history), calls);
  }

  /** Made for each step, since a new epoch may change the model and the prompt. */
  #stepOf(turn: Turn, history: History): Step {
    const { shell, clock, limits, modelOf, toolOf, configFor } = this.#deps;
    const { agent } = turn;
    const findTool = (name: string) => toolOf(agent, name);
    const handOff = (role: string) => turn.record({ type: "epoch", handoff: true, persona: configFor(agent, role) });
    const recap = () => this.#deps.recap(agent.path, history);
    const model = modelOf(agent.spec.model);
    return { turn, history, shell, clock, limits, findTool, handOff, recap, model, ...this.#sharedPromptOf(turn) };
  }

  #sharedPromptOf({ agent: { spec }, journal }: Turn): Pick<Step, "prompt" | "promptTokens"> {
    let known = this.#prompts.get(spec.prompt);
    if (!known) {
      const prompt = promptOf(journal, spec);
      known = { prompt, promptTokens: estimateTokens(JSON.stringify(prompt)) };
      this.#prompts.set(spec.prompt, known);
    }
    return known;
  }
}
