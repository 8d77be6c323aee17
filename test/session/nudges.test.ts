import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { count, latch, simpleTool, start as startBare } from "../kit.ts";

const start = (script, { tools = [], ...options } = {}) =>
  startBare(script, { tools: [...codingTools(), ...tools], ...options });

const cut = (text) => ({ text, finish: "length" });
const look = [call("find", { pattern: "*" })];
const fail = [call("read", { path: "missing" })];
const JSON_CALL = '{"name": "read", "arguments": {"path": "a"}}';

/** Plays the moves in order, and the last one from then on. */
const inOrder =
  (...moves) =>
  () =>
    moves.length > 1 ? moves.shift() : moves[0];

test.each([
  JSON_CALL,
  `\`\`\`json\n${JSON_CALL}\n\`\`\``,
  `${JSON_CALL}\n${JSON_CALL}`,
  `{"tool_calls": [{"type": "function", "function": ${JSON_CALL}}]}`,
  `<think>Read it.</think>\n<tool_call>\n${JSON_CALL}\n</tool_call>`,
  "<function=read>\n<parameter=path>a</parameter>\n</function>",
  `[TOOL_CALLS][${JSON_CALL}]`,
  'read(path="a")',
])("the model is told that %j is no call, and that text is no part of the answer", async (written) => {
  const { session, lastOf } = await start(inOrder(written, "Fine."));
  expect(await session.run("Read package.json.")).toMatchObject({ stop_reason: "done", text: "Fine." });
  expect(lastOf("/root").last).toContain("tool call as text");
});

test("a model that only ever writes its calls as text fails", async () => {
  const { session, model } = await start(() => JSON_CALL);
  expect(await session.run("Go.")).toMatchObject({ status: "errored", error: expect.stringContaining("as text") });
  expect(model.requests).toHaveLength(4);
});

test.each([
  ["prose that quotes a call", `It sends <tool_call>${JSON_CALL}</tool_call>`, {}],
  ["prose that begins with a tag", "<tool_call> is the tag that Qwen uses.", {}],
  ["JSON that names no tool", '{"name": "Ada", "arguments": {}}', {}],
  ["JSON that was asked for", JSON_CALL, { message: "Show a call of read, as JSON." }],
  ["JSON that fits the output schema", JSON_CALL, { outputSchema: { type: "object", required: ["name"] } }],
])("%s is an answer", async (_, text, options) => {
  const { session, model } = await start(() => text);
  expect(await session.spawn({ message: "Go.", ...options }).wait()).toMatchObject({ stop_reason: "done" });
  expect(model.requests).toHaveLength(1);
});

test("an answer that the output cap cut is continued, and its pieces are joined as they are", async () => {
  const { session, lastOf } = await start(inOrder(cut('{"a":"one '), cut("tw"), 'o"}'));
  const child = session.spawn({ message: "Go.", outputSchema: { type: "object" } });
  expect(await child.wait()).toMatchObject({ stop_reason: "done", output: { a: "one two" } });
  expect(lastOf(child.path).last).toContain("cut off");
});

test("a written call is no answer when it comes in two pieces either", async () => {
  const { session } = await start(inOrder(cut(JSON_CALL.slice(0, 20)), JSON_CALL.slice(20), "Fine."));
  expect(await session.run("Go.")).toMatchObject({ stop_reason: "done", text: "Fine." });
});

test("an empty reply after tool results is asked to go on", async () => {
  const { session, lastOf } = await start(inOrder(look, { text: "" }, "Found."));
  expect(await session.run("Go.")).toMatchObject({ stop_reason: "done", text: "Found." });
  expect(lastOf("/root").last).toContain("was empty");
});

test.each([
  ["truncated", cut("Half")],
  ["empty", { text: "" }],
])("after three notices in a row the result is %s, and a follow-up gets three more", async (stop_reason, move) => {
  const { session, model } = await start(inOrder(look, move));
  for (const requests of [5, 9]) {
    expect(await session.run("Go.")).toMatchObject({ stop_reason });
    expect(model.requests).toHaveLength(requests);
  }
});

test("a reply that the agent's budget cut is not continued", async () => {
  const { session, model } = await start(() => "word ".repeat(20_000));
  const result = await session.spawn({ message: "Go.", tokenBudget: 6000 }).wait();
  expect([result.stop_reason, model.requests.length]).toEqual(["budget_exceeded", 1]);
});

test.each([
  ["read", fail],
  ["command", [call("bash", { command: "echo no; exit 1" })]],
])("the same failing %s gets a notice at the third time, and ends the agent at the tenth", async (_, move) => {
  const { session, model } = await start(({ task }) => (task === "Again." ? "Fine." : move));
  expect(await session.run("Go.")).toMatchObject({ partial: true, error: expect.stringContaining("10 times") });
  expect(model.requests.map(({ last }) => count(last, "in a row"))).toEqual([0, 0, 0, 1, 0, 0, 0, 0, 0, 0]);
  expect(await session.run("Again.")).toMatchObject({ stop_reason: "done" });
});

test.each([
  ["a result that changes", () => [call("poll", {})]],
  ["a write in between", (step) => (step % 2 ? [call("write", { path: `f${step}`, content: "x" })] : fail)],
  ["success", () => look],
])("the same call with %s is no loop", async (_, move) => {
  let polls = 0;
  const poll = simpleTool("poll", () => Promise.reject(new Error(`Only ${++polls} are ready.`)));
  const { session, model } = await start(({ step }) => (step < 24 ? move(step) : "Done."), { tools: [poll] });
  expect(await session.run("Go.")).toMatchObject({ stop_reason: "done" });
  expect(model.requests.filter(({ last }) => last.includes("in a row"))).toEqual([]);
});

test.each([
  ["cut replies", cut("Half"), 2, 2],
  ["failing calls", fail, 3, 7],
])("the count of %s survives a resume", async (_, move, before, after) => {
  const gate = latch();
  const first = await start(({ step }) => (step < before ? move : gate.pass(move)));
  const run = first.session.run("Go.");
  await gate.reached;
  await first.session.close({ suspend: true });
  await run;
  const { session, model } = await start(() => move, { places: first.places, resume: first.session.id });
  expect(await session.run()).toMatchObject({ partial: true });
  expect(model.requests).toHaveLength(after);
  expect(model.requests[0].messages).toEqual(first.lastOf("/root").messages);
});
