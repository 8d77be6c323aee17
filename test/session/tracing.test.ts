import { context, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { expect, onTestFinished, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { next, simpleTool, spawn, start } from "../kit.ts";

function register() {
  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register({ propagator: null });
  onTestFinished(() => {
    trace.disable();
    context.disable();
  });
  const spans = () => exporter.getFinishedSpans();
  const lineOf = (span) => {
    const parent = spans().find((each) => each.spanContext().spanId === span.parentSpanContext?.spanId);
    return [...(parent ? lineOf(parent) : []), span.attributes["covey.agent.path"] ?? span.name];
  };
  return { spans, lines: () => [...new Set(spans().map((span) => lineOf(span).join(" > ")))].sort() };
}

const within = (name, work) =>
  trace.getTracer("host").startActiveSpan(name, (span) => work().finally(() => span.end()));

test("a run's agents, requests, tools and tasks nest under the caller's span, and hold no content", async () => {
  const { spans, lines } = register();
  const { session, model } = await start(
    { "/root": [[spawn("a")], "SECRET"], "*": [[call("later", { pin: "SECRET" })], "SECRET"] },
    { tools: [simpleTool("later", () => "SECRET", { background: true })] },
  );
  await within("caller", () => session.run("SECRET"));

  const root = "caller > invoke_workflow covey > /root";
  const child = `${root} > execute_tool spawn_agent > /root/a`;
  expect(lines().slice(2)).toEqual([
    root,
    `${root} > chat model`,
    `${root} > execute_tool spawn_agent`,
    child,
    `${child} > chat model`,
    `${child} > execute_tool later`,
    `${child} > execute_tool later > task local_tool`,
  ]);
  const chats = spans().filter(({ kind }) => kind === SpanKind.CLIENT);
  const input = chats.reduce((sum, { attributes }) => sum + attributes["gen_ai.usage.input_tokens"], 0);
  expect([chats.length, input]).toEqual([model.usage.requests, model.usage.input_tokens]);
  expect(JSON.stringify(spans().map(({ attributes }) => attributes))).not.toContain("SECRET");
});

test("two callers that share a tick each get their own agent", async () => {
  const { lines } = register();
  const { session } = await start(() => "done");
  await Promise.all(["a", "b"].map((name) => within(name, () => session.spawn({ name, message: "go" }).wait())));
  expect(lines()).toEqual(expect.arrayContaining(["a > invoke_workflow covey > /root/a", "b > /root/b"]));
});

test("a refused call, a failed request and a failed agent are errors", async () => {
  const { spans } = register();
  const { session } = await start({ "/root": [[call("missing", {})], { error: { status: 400 } }] });
  await session.run("go");
  const failed = spans().filter(({ status }) => status.code === SpanStatusCode.ERROR);
  expect(failed.map(({ name, attributes }) => `${name}: ${attributes["error.type"]}`)).toEqual([
    "execute_tool missing: tool_error",
    "chat model: request_failed",
    "invoke_agent default: error",
  ]);
});

test("a suspension ends the spans, and a resume starts new ones under its own caller", async () => {
  const { spans, lines } = register();
  const script = { "/root": [[spawn("a", { run_in_background: false })], "end"], "*": [[call("pay", {})], "paid"] };
  const tools = [simpleTool("pay", () => "", { needsApproval: true })];
  const first = await start(script, { tools, approve() {} });
  first.session.run("go");
  await next(first.session, ({ type }) => type === "approval_requested");
  await first.session.close({ suspend: true });
  expect(spans().filter(({ attributes }) => attributes["covey.suspended"])).toHaveLength(4);

  const approve = () => ({ verdict: "once" });
  const { session } = await start(script, { tools, approve, places: first.places, resume: "last" });
  await within("again", () => session.run());
  expect(lines()).toContain("again > invoke_workflow covey > /root > /root/a > execute_tool pay");
});
