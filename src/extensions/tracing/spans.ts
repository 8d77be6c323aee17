/** Opens and ends spans as events are recorded. */
import type * as Otel from "@opentelemetry/api";
import type { Event } from "../../core/events.ts";
import { HOST } from "../../core/paths.ts";
import { type Agent, callKey, isQuiet, type Task } from "../../core/state.ts";
import type { Usage } from "../../core/usage.ts";
import type { Tree } from "../../tree/tree.ts";

const RUN = "run";

export class Spans {
  readonly #otel: typeof Otel;
  readonly #tracer: Otel.Tracer;
  readonly #tree: Tree;
  /** By an agent's path, a task's id or a `callKey`. An agent's request is its call with no id. */
  readonly #open = new Map<string, Otel.Span>();
  /** The span that was active when the run began. */
  #caller?: Otel.Span;

  constructor(otel: typeof Otel, tree: Tree) {
    this.#otel = otel;
    this.#tracer = otel.trace.getTracer("covey-agents");
    this.#tree = tree;
  }

  fold(event: Event): void {
    const { state } = this.#tree;
    const agent = state.agents.get(event.agent);
    if (event.type === "suspended") this.endAll({ "covey.suspended": event.reason });
    if (!agent || state.suspended) return;
    if (!isQuiet(state)) this.#run();
    const request = callKey(agent.path, "");
    switch (event.type) {
      case "mail":
        if (event.kind === "task") this.#agent(agent, this.#causeOf(agent, event.from));
        break;
      case "woken":
        this.#agent(agent);
        break;
      case "agent_result":
        this.#agent(agent).setAttribute("covey.stop_reason", event.stop_reason);
        this.#end(agent.path, event.status === "errored" && event.stop_reason, event.error);
        break;
      case "requested":
        this.#request(request, agent);
        break;
      case "replied":
      case "request_ended":
        if (event.usage) this.#open.get(request)?.setAttributes(attributesOf(event.usage));
        if (event.type === "replied") this.#end(request);
        else this.#end(request, event.error && "request_failed", event.error);
        break;
      case "tool_started":
        this.#tool(agent, event);
        break;
      case "tool_finished":
        // A call that began before a resume has no span yet.
        this.#tool(agent, event);
        this.#end(callKey(agent.path, event.call), event.failed && "tool_error");
        break;
      case "approval_requested":
        this.#open.get(agent.path)?.addEvent("covey.approval_requested", { "gen_ai.tool.name": event.tool });
        break;
      case "approval_decided":
        this.#open.get(agent.path)?.addEvent("covey.approval_decided", { "covey.verdict": event.verdict });
        break;
      case "task_started":
        if (!event.service) this.#owner(event.id);
        break;
      case "task_ended":
        this.#end(event.id, event.status === "failed" && "task_failed");
        break;
    }
  }

  endAll(attributes: Otel.Attributes = {}): void {
    for (const span of [...this.#open.values()].reverse()) span.setAttributes(attributes).end();
    this.#open.clear();
  }

  #run(): Otel.Span {
    if (!this.#open.has(RUN)) this.#caller = this.#otel.trace.getActiveSpan();
    return this.#span(RUN, () => ["invoke_workflow", "covey", this.#caller, {}]);
  }

  /** An agent has one span for each of its results. */
  #agent({ path, spec }: Agent, cause?: Otel.Span): Otel.Span {
    const attributes = { "gen_ai.agent.name": spec.role, "covey.agent.path": path };
    return this.#span(path, () => ["invoke_agent", spec.role, cause ?? this.#owner(spec.owner), attributes]);
  }

  #task({ id, kind, owner, call = "none" }: Task): Otel.Span {
    const attributes = { "covey.task.id": id };
    return this.#span(id, () => ["task", kind, this.#open.get(callKey(owner, call)) ?? this.#owner(owner), attributes]);
  }

  #tool(agent: Agent, { call, tool }: { call: string; tool: string }): void {
    const attributes = { "gen_ai.tool.name": tool, "gen_ai.tool.call.id": call, "gen_ai.tool.type": "function" };
    this.#span(callKey(agent.path, call), () => ["execute_tool", tool, this.#agent(agent), attributes]);
  }

  #request(key: string, agent: Agent): void {
    const [, provider, model = agent.spec.model] = /^([^./]+)[^/]*\/(.+)/.exec(agent.spec.model) ?? [];
    const attributes = {
      "gen_ai.provider.name": provider === "google" ? "gcp.gemini" : (provider ?? "unknown"),
      "gen_ai.request.model": model,
    };
    this.#span(key, () => ["chat", model, this.#agent(agent), attributes]);
  }

  /** After a resume, an owner may have no span yet in this process. */
  #owner(address: string): Otel.Span {
    const { agents, tasks } = this.#tree.state;
    const [agent, task] = [agents.get(address), tasks.get(address)];
    if (agent?.pending) return this.#agent(agent);
    return task?.status === "running" ? this.#task(task) : this.#run();
  }

  /**
   * The parent of an agent's span: the call that spawned it, the agent that sent its task, or the host's active span if
   * that differs from the one under which the run began.
   */
  #causeOf({ parent, spec }: Agent, from: string): Otel.Span | undefined {
    const spawning = parent && spec.call ? this.#open.get(callKey(parent.path, spec.call)) : undefined;
    if (from !== HOST) return spawning ?? this.#open.get(from);
    const active = this.#otel.trace.getActiveSpan();
    return active === this.#caller ? undefined : active;
  }

  /** Returns the open span of this key, or starts one. */
  #span(key: string, describe: () => [string, string, Otel.Span | undefined, Otel.Attributes]): Otel.Span {
    const open = this.#open.get(key);
    if (open) return open;
    const { trace, context, SpanKind } = this.#otel;
    const [operation, subject, parent, own] = describe();
    const attributes = {
      ...(operation !== "task" && { "gen_ai.operation.name": operation }),
      "gen_ai.conversation.id": this.#tree.deps.folder.id,
      ...own,
    };
    const span = this.#tracer.startSpan(
      `${operation} ${subject}`,
      { kind: operation === "chat" ? SpanKind.CLIENT : SpanKind.INTERNAL, attributes },
      parent ? trace.setSpan(context.active(), parent) : context.active(),
    );
    this.#open.set(key, span);
    return span;
  }

  #end(key: string, errorType?: string | false, message?: string): void {
    const span = this.#open.get(key);
    if (errorType)
      span?.setAttribute("error.type", errorType).setStatus({ code: this.#otel.SpanStatusCode.ERROR, message });
    span?.end();
    this.#open.delete(key);
  }
}

function attributesOf(usage: Usage): Otel.Attributes {
  return {
    "gen_ai.usage.input_tokens": usage.input_tokens,
    "gen_ai.usage.output_tokens": usage.output_tokens,
    "gen_ai.usage.cache_read.input_tokens": usage.cached_input_tokens,
    "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens,
  };
}
