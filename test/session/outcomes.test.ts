import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { count, simpleTool, spawn, start } from "../kit.ts";

function counter() {
  const tool = simpleTool("count", () => ++tool.runs);
  tool.runs = 0;
  return tool;
}

test.each([
  ["a stream error", { text: "half", streamError: "overloaded" }, "errored", "error"],
  ["a stream with no end", { text: "half", finish: "none" }, "errored", "error"],
  ["an empty answer", { text: "" }, "errored", "empty"],
  ["reasoning alone", { reasoning: "hmm" }, "errored", "empty"],
  ["a length stop", { text: "half", calls: [call("count", {})], finish: "length" }, "completed", "truncated"],
])("%s has its own stop reason, runs no tool, and can be followed up", async (_name, move, status, stop_reason) => {
  const tool = counter();
  const { session } = await start(({ task }) => (task === "again" ? "fine" : move), { tools: [tool], retries: 0 });
  const child = session.spawn({ message: "go" });
  expect(await child.wait()).toMatchObject({ status, stop_reason, partial: stop_reason === "truncated" });
  await child.followUp("again");
  expect(await child.wait()).toMatchObject({ status: "completed", text: "fine" });
  expect(tool.runs).toBe(0);
});

test("a passing fault is retried, and the failed attempt is charged as an estimate", async () => {
  let attempts = 0;
  const { session } = await start(() => (attempts++ === 0 ? { text: "hal", streamError: "reset" } : "whole"));
  expect(await session.run("go")).toMatchObject({ text: "whole", usage: { requests: 2, estimated: true } });
});

test("after the last request of a long child fails, a follow-up resumes it and no tool runs again", async () => {
  const tool = counter();
  const { session } = await start(
    ({ step, task }) =>
      step < 59
        ? [call("count", {})]
        : task === "retry"
          ? `counted ${step}`
          : { error: { status: 400, message: "no" } },
    { tools: [tool] },
  );
  const child = session.spawn({ message: "count" });
  expect(await child.wait()).toMatchObject({ status: "errored", tool_calls: 59 });
  await child.followUp("retry");
  expect([(await child.wait()).text, tool.runs]).toEqual(["counted 59", 59]);
});

test("when one of five children fails, the other four results arrive", async () => {
  const names = ["a", "b", "c", "d", "e"];
  const { session, lastOf } = await start({
    "/root": [names.map((name) => spawn(name)), [call("wait_agent", { targets: names })], "end"],
    "/root/c": [{ error: { status: 400, message: "broken" } }],
    "*": ["fine"],
  });
  await session.run("go");
  const { text } = lastOf("/root");
  expect([count(text, 'status="completed"'), count(text, 'status="errored"')]).toEqual([4, 1]);
  expect(text).toContain("broken");
});

test.each([
  ["max_steps", { maxSteps: 3 }, {}],
  ["budget_exceeded", { cachedWeight: 1 }, { tokenBudget: 6000 }],
])("at %s the result has the work so far, marked partial", async (stop_reason, limits, options) => {
  const { session } = await start(({ step }) => ({ text: `finding ${step}`, calls: [call("count", {})] }), {
    tools: [counter()],
    ...limits,
  });
  const result = await session.spawn({ message: "go", ...options }).wait();
  expect(result).toMatchObject({ status: "completed", stop_reason, partial: true });
  expect(result.text).toMatch(/finding 0\n\nfinding 1[\s\S]*Last tool calls: count/);
  expect(result.tokens).toBeLessThanOrEqual(result.budget);
});

const SCHEMA = { type: "object", required: ["n"], properties: { n: { type: "number" } } };

test("an answer that misses its schema is sent back, and the one that fits is the output", async () => {
  const { session, requestsOf } = await start({ "*": ["seven", '{"n":"7"}', 'Here:\n```json\n{"n":7}\n```'] });
  const child = session.spawn({ message: "count", outputSchema: SCHEMA });
  expect(await child.wait()).toMatchObject({ stop_reason: "done", text: '{"n":7}', output: { n: 7 } });
  expect(requestsOf(child.path).map(({ last }) => last)).toEqual([
    expect.stringContaining(JSON.stringify(SCHEMA)),
    expect.stringContaining("not JSON"),
    expect.stringContaining("#/n"),
  ]);
});

test("an answer that never fits its schema is a failure that keeps the text", async () => {
  const { session, model } = await start(() => "seven");
  const result = await session.spawn({ message: "count", outputSchema: SCHEMA }).wait();
  expect(result).toMatchObject({
    status: "errored",
    stop_reason: "invalid_output",
    text: expect.stringContaining("seven"),
  });
  expect(model.usage.requests).toBe(3);
});

test.each([
  ["an unknown tool", call("teleport", {}), /no tool "teleport"\. Your tools are: .*spawn_agent/],
  ["arguments that aren't JSON", call("list_agents", "{oops"), /one JSON object/],
  ["a missing parameter", call("send_message", { target: "/root" }), /message.*send_message\(target, message/],
  ["an unknown role", spawn("a", { agent_type: "explrer" }), /no role "explrer"[\s\S]*explorer/],
  ["an unknown model", spawn("a", { model: "nowhere/x" }), /Unknown model/],
  ["an unknown tool for a child", spawn("a", { tools: ["raed"] }), /no tool "raed"/],
  ["a schema that isn't one", spawn("a", { output_schema: { type: "thing" } }), /JSON Schema/],
  ["an empty brief", spawn("a", { message: " " }), /empty/],
  ["a worktree outside a repository", spawn("a", { isolation: "worktree" }), /git repository/],
])("%s is a tool error that leaves nothing behind", async (_name, bad, advice) => {
  const { session } = await start({ "/root": [[bad], ({ last }) => last] });
  const result = await session.run("go");
  expect(result.text).toMatch(advice);
  expect(session.agents().map(({ path }) => path)).toEqual(["/root"]);
  expect(session.spawn({ name: "a", message: "go" }).path).toBe("/root/a");
  await session.stop();
});

test("calls with the same id, or none, get ids of their own", async () => {
  const twice = [
    { ...call("count", {}), id: "same" },
    { ...call("count", {}), id: "same" },
  ];
  const tool = counter();
  const { session } = await start({ "/root": [twice, twice, "end"] }, { tools: [tool] });
  expect([(await session.run("go")).text, tool.runs]).toEqual(["end", 4]);
});

test("names are made up, made safe and made unique", async () => {
  const { session } = await start(() => "done");
  const names = [undefined, undefined, "Audit the ../code!", "a", "a", "审计"];
  expect(names.map((name) => session.spawn({ name, message: "go" }).path)).toEqual(
    ["agent", "agent_2", "Audit_the_code", "a", "a_2", "审计"].map((name) => `/root/${name}`),
  );
});

test("reads run side by side, and writes alone and in call order", async () => {
  const log = [];
  const logging = (name, readOnly) =>
    simpleTool(
      name,
      async ({ n }) => {
        log.push(`+${n}`);
        await new Promise(setImmediate);
        log.push(`-${n}`);
      },
      { readOnly },
    );
  const calls = ["look", "look", "change", "change", "look"].map((name, n) => call(name, { n }));
  const { session } = await start(
    { "/root": [calls, "end"] },
    { tools: [logging("look", true), logging("change", false)] },
  );
  await session.run("go");
  expect(log.join(" ")).toBe("+0 +1 -0 -1 +2 -2 +3 -3 +4 -4");
});
