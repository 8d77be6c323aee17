/** Any agent that speaks the Agent Client Protocol. Usage is in the protocol's unstable part. */
import { setImmediate as handlersDone } from "node:timers/promises";
import * as protocol from "@agentclientprotocol/sdk/unstable";
import { onAbort } from "../../../core/abort.ts";
import { messageOf, Refusal } from "../../../core/errors.ts";
import type { Ending } from "../../../core/result.ts";
import { someOf } from "../../../core/text.ts";
import type { Usage } from "../../../core/usage.ts";
import { absolute, below, realPath } from "../../../workspace/files/paths.ts";
import { relocatedVariables } from "../../../workspace/shell/copy.ts";
import type { Adapter, Invocation } from "../adapter.ts";
import { isOpencode } from "../fit.ts";
import type { Program } from "../process.ts";
import { Calls } from "./calls.ts";
import { opencodeEnvironment } from "./opencode.ts";

export const acp: Adapter = async (invocation) => {
  const { turn, runner, server, meter } = invocation;
  const { root } = turn.workspace;
  const isInWorkspace =
    runner.program.includes("/") && below(root, realPath(absolute(root, runner.program))) !== undefined;
  if (!isOpencode(runner) || isInWorkspace) {
    const command = [runner.program, ...runner.args].join(" ");
    const escalate = isInWorkspace
      ? "it is a program in the workspace, which agents can change."
      : "it is an ACP agent, and decides for itself when to ask.";
    const call = { id: "runner", tool: "runner", input: { command } };
    await turn.authorize(call, { kind: "shell", command, escalate }, meter.signal);
  }
  // The agent sends a key to the provider's own service, so it gets none that is meant for another server.
  const key = server?.isUsual && { [server.keyVariable]: server.key };
  const env = {
    ...relocatedVariables(invocation.env, turn.workspace),
    ...key,
    ...(isOpencode(runner) && opencodeEnvironment(invocation)),
  };
  await using program = invocation.start(runner.args, { env });
  return await new Client(invocation, program).run();
};

class Client {
  readonly #invocation: Invocation;
  readonly #program: Program;
  readonly #calls: Calls;
  /** Until the prompt is sent, updates only replay the session. */
  #replayed: string[] | undefined = [];
  #messageId?: string | null;
  #hasEnded = false;

  constructor(invocation: Invocation, program: Program) {
    this.#invocation = invocation;
    this.#program = program;
    this.#calls = new Calls(invocation);
  }

  async run(): Promise<Ending> {
    const stream = {
      readable: ReadableStream.from(this.#messages()),
      writable: new WritableStream({ write: (message) => this.#program.send(message) }),
    };
    const client = protocol
      .client({ name: "covey" })
      .onNotification("session/update", ({ params }) => this.#onUpdate(params.update))
      .onRequest("session/request_permission", ({ params }) => handlersDone().then(() => this.#calls.decide(params)));
    const connection = client.connect(stream);
    using _connection = { [Symbol.dispose]: () => connection.close() };
    try {
      return await this.#prompt(connection.agent);
    } catch (error) {
      if (!(error instanceof protocol.RequestError)) throw this.#hasEnded ? await this.#program.failure() : error;
      const detail = error.data ? ` ${JSON.stringify(error.data)}` : "";
      throw new Error(`${this.#invocation.runner.program} failed: ${messageOf(error)}${detail}`);
    }
  }

  async *#messages(): AsyncGenerator<protocol.AnyMessage> {
    for await (const message of this.#program.messages<protocol.AnyMessage>()) if (message.jsonrpc) yield message;
    // An agent may answer and exit at once.
    await handlersDone();
    this.#hasEnded = true;
  }

  async #prompt(agent: protocol.ClientContext): Promise<Ending> {
    const { conversation, recorder, prompt, runner, meter } = this.#invocation;
    const sessionId = await this.#open(agent);
    await handlersDone();
    const text = conversation.unsentWithSystem(prompt.system, this.#replayed?.join("") ?? "");
    this.#replayed = undefined;
    conversation.recordSession(sessionId);
    // Only the agent can end the commands that it started in groups of their own.
    const cancel = { jsonrpc: "2.0", method: "session/cancel", params: { sessionId } };
    using _cancel = onAbort(meter.signal, () => this.#program.send(cancel));
    const { stopReason, usage } = await agent.request("session/prompt", {
      sessionId,
      prompt: [{ type: "text", text }],
    });
    await handlersDone();
    if (stopReason === "cancelled") return { stop_reason: "error", error: `${runner.program} cancelled its turn.` };
    // opencode reports only its last request.
    const isWhole = !isOpencode(runner) || this.#calls.count === 0;
    const finish = stopReason === "max_tokens" ? "length" : stopReason === "refusal" ? "filtered" : "stop";
    const ending = await recorder.replied({
      finish,
      usage: isWhole ? usageOf(usage, this.#calls.count + 1) : undefined,
    });
    return stopReason === "max_turn_requests" ? { stop_reason: "max_steps" } : ending;
  }

  async #open(agent: protocol.ClientContext): Promise<string> {
    const { turn, conversation, runner } = this.#invocation;
    const { agentCapabilities: can } = await agent.request("initialize", {
      protocolVersion: protocol.PROTOCOL_VERSION,
    });
    const place: protocol.NewSessionRequest = { cwd: turn.workspace.root, mcpServers: [] };
    const { session } = conversation;
    if (session && !can?.loadSession && !can?.sessionCapabilities?.resume) {
      throw new Refusal(`${runner.program} can't reopen a session, so it takes no follow-up. Spawn a new agent.`);
    }
    const reopen = async (sessionId: string) => {
      const params = { ...place, sessionId };
      const reopened = can?.loadSession
        ? agent.request("session/load", params)
        : agent.request("session/resume", params);
      return { configOptions: (await reopened)?.configOptions, sessionId };
    };
    const { sessionId, configOptions } = await (session ? reopen(session) : agent.request("session/new", place));
    const choice = this.#modelIn(configOptions ?? []);
    if (choice) await agent.request("session/set_config_option", { sessionId, ...choice });
    return sessionId;
  }

  #modelIn(options: protocol.SessionConfigOption[]): { configId: string; value: string } | undefined {
    const { model, server, runner } = this.#invocation;
    if (!model) return undefined;
    const option = options.find(({ category }) => category === "model");
    const entries = option?.type === "select" ? option.options : [];
    const offered = entries.flatMap((entry) => ("group" in entry ? entry.options : entry)).map(({ value }) => value);
    const value = offered.find((each) => each === model || each === server?.modelId);
    if (option && value) return { configId: option.id, value };
    throw new Refusal(`${runner.program} has no model ${model}. It offers: ${someOf(offered) || "no choice"}.`);
  }

  #onUpdate(update: protocol.SessionUpdate): void {
    const { recorder, meter } = this.#invocation;
    const text = "content" in update && update.content && "text" in update.content ? update.content.text : "";
    if (this.#replayed || meter.signal.aborted) {
      if (update.sessionUpdate === "user_message_chunk") this.#replayed?.push(text);
      return;
    }
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        if (update.messageId !== this.#messageId) recorder.demoteToReasoning();
        this.#messageId = update.messageId;
        recorder.stream("text", text);
        break;
      case "agent_thought_chunk":
        recorder.stream("reasoning", text);
        break;
      case "tool_call":
      case "tool_call_update":
        this.#calls.record(update);
        break;
    }
  }
}

function usageOf(usage: protocol.Usage | null | undefined, requests: number): Usage | undefined {
  if (!usage?.totalTokens) return undefined;
  // Agents differ on whether the input includes the cached tokens, but the total does.
  const output_tokens = usage.outputTokens + (usage.thoughtTokens ?? 0);
  const cached = { cached_input_tokens: usage.cachedReadTokens ?? 0, cache_write_tokens: usage.cachedWriteTokens ?? 0 };
  const input_tokens = Math.max(usage.totalTokens - output_tokens, usage.inputTokens, cached.cached_input_tokens);
  return { requests, input_tokens, ...cached, output_tokens };
}
