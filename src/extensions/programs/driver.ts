/** The runner for other programs. It starts a process whenever there is input, and reopens the program's session. */

import { join } from "node:path";
import { runCalls } from "../../agent/calls.ts";
import { pauseForBudget } from "../../agent/request.ts";
import { promptOf } from "../../core/agent-config.ts";
import { Refusal } from "../../core/errors.ts";
import { Mutex } from "../../core/mutex.ts";
import type { Ending } from "../../core/result.ts";
import { parseRunner, type RunnerChoice, UNNAMED_MODEL } from "../../core/role.ts";
import type { Runner, Turn } from "../../core/runner.ts";
import { estimateTokens } from "../../core/usage.ts";
import type { Uses } from "../../tree/kernel.ts";
import type { Adapter, Invocation } from "./adapter.ts";
import { findModel } from "./config.ts";
import { Conversation } from "./conversation.ts";
import { checkFit, executableOf, usesCoveyTools } from "./fit.ts";
import { LimitReached, Meter } from "./meter.ts";
import { Program } from "./process.ts";
import { Recorder } from "./recorder.ts";

type Deps = Uses<"tree" | "setup" | "shell" | "toolbox">;

export class Driver implements Runner {
  readonly #deps: Deps;
  /** An interrupted process takes a moment to end, and no two may have one session open. */
  readonly #mutex = new Mutex();

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** Settles only once its process has ended. */
  async run(turn: Turn): Promise<Ending> {
    using _alone = await this.#mutex.take(turn.agent.path, turn.signal);
    const runner = parseRunner(turn.agent.spec.runner ?? "");
    const conversation = new Conversation(turn, { borrowsTools: usesCoveyTools(runner) });
    if (usesCoveyTools(runner)) await this.#runCalls(turn, conversation);
    for (const call of [...turn.pending.calls.keys()]) {
      turn.finishCall(call, { text: "Outcome unknown: the process ended while this call ran.", failed: true });
    }
    while (!conversation.isAnswered || turn.hasMail()) {
      try {
        const ending = await this.#invoke(turn, runner, conversation);
        if (ending.stop_reason !== "done") return ending;
      } catch (error) {
        if (!(error instanceof LimitReached)) throw error;
        if (error.limit !== "run") return { stop_reason: error.limit === "steps" ? "max_steps" : "budget_exceeded" };
        // The next invocation waits for a slot until the suspension ends the turn.
        pauseForBudget(turn);
      }
    }
    return { stop_reason: "done" };
  }

  async #invoke(turn: Turn, runner: RunnerChoice, conversation: Conversation): Promise<Ending> {
    const { tree, setup, shell } = this.#deps;
    const { env, home, settings: limits } = setup;
    const { spec } = turn.agent;
    const { history } = conversation;
    const restrictions = { mode: turn.mode, ask: limits.ask, deny: limits.deny, tools: spec.tools };
    checkFit(runner, restrictions);
    const file = executableOf(runner, env);
    const adapter = await adapterFor(runner);
    const prompt = promptOf(turn.journal, spec);
    const promptTokens = usesCoveyTools(runner) ? estimateTokens(JSON.stringify(prompt)) : undefined;
    const { model = { id: spec.model }, server } = findModel(setup, spec.model) ?? {};

    using meter = new Meter({ turn, history, promptTokens, model, limits });
    await meter.acquireSlot();
    turn.deliver();
    await meter.beginRequest();
    const { signal } = meter;
    const invocation: Invocation = {
      turn,
      runner,
      restrictions,
      prompt,
      server,
      env,
      home,
      conversation,
      meter,
      model: spec.model === UNNAMED_MODEL ? undefined : spec.model,
      shell,
      folder: join(tree.deps.folder.path, "runners", spec.id),
      recorder: new Recorder(turn, history, meter),
      start: (args, { stop, ...more }) =>
        new Program(file, args, { cwd: turn.workspace.root, env: { ...env, ...more.env }, signal, stop }),
      runCalls: () => this.#runCalls(turn, conversation),
    };
    return await adapter(invocation).catch((error) => {
      throw signal.aborted ? signal.reason : error;
    });
  }

  #runCalls(turn: Turn, { history }: Conversation): Promise<void> {
    const { setup, shell, toolbox } = this.#deps;
    return runCalls({
      turn,
      history,
      shell,
      clock: setup.clock,
      limits: setup.settings,
      prompt: promptOf(turn.journal, turn.agent.spec),
      findTool: (name) => toolbox.toolOf(turn.agent, name),
      handOff() {
        throw new Refusal("Only an agent that Covey runs itself can hand off.");
      },
    });
  }
}

async function adapterFor({ kind }: RunnerChoice): Promise<Adapter> {
  if (kind === "pi") return (await import("./pi/pi.ts")).pi;
  if (kind === "codex") return (await import("./codex/codex.ts")).codex;
  return (await import("./acp/acp.ts")).acp;
}
