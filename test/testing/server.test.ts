import { expect, test, vi } from "vitest";
import { call, startModelServer } from "../../src/testing/index.ts";
import { connect, tools, user } from "./clients.ts";

const go = { role: "user", content: "go" };
const toolUse = { role: "assistant", content: [{ type: "tool_use", id: "a", name: "read", input: {} }] };
const breakpoint = { type: "text", text: "go", cache_control: { type: "ephemeral" } };

test("admits a set number of requests and refuses the rest", async () => {
  const gate = Promise.withResolvers();
  await using peer = await connect("chat", () => gate.promise, { maxConcurrent: 2, retryAfter: 3 });
  const admitted = Promise.all([peer.ask([user("a")]), peer.ask([user("b")])]);
  await vi.waitFor(() => expect(peer.ledger.requests).toHaveLength(2), 4000);
  await expect(peer.ask([user("c")])).rejects.toMatchObject({
    statusCode: 429,
    responseHeaders: { "retry-after": "3" },
  });
  gate.resolve("Fine.");
  await admitted;
  await peer.ask([user("d")]);
  expect(peer.ledger).toMatchObject({ peak: 2, refused: 1, rejected: [], usage: { requests: 3 } });
});

test("keeps the body as it was sent, unless told not to record", async () => {
  await using peer = await connect("responses", () => "Fine.");
  await peer.ask([user("go")], { reasoning: "high", openai: { promptCacheKey: "key" } });
  expect(peer.ledger.requests).toMatchObject([{ model: "gpt-5", reasoning: "high", cacheKey: "key" }]);
  expect(JSON.parse(peer.ledger.requests[0].body)).toMatchObject({ store: false });

  await using quiet = await connect("responses", () => "Fine.", { record: false });
  await quiet.ask([user("go")]);
  expect(quiet.ledger).toMatchObject({ requests: [], usage: { requests: 1 } });
});

test("calls a tool inside a namespace by its full or its short name", async () => {
  await using peer = await connect("responses", () => [call("files.read"), call("read")]);
  const providerOptions = { openai: { namespace: { name: "files", description: "Files" } } };
  const { calls } = await peer.ask([user("go")], { tools: [{ ...tools[0], providerOptions }] });
  const expected = { toolName: "read", providerMetadata: { openai: { namespace: "files" } } };
  expect(calls).toMatchObject([expected, expected]);
  expect(peer.ledger.requests[0].tools).toEqual(["files.read"]);
});

test("closes with a request still hanging", async () => {
  const peer = await connect("chat", () => ({ text: "Half", hang: true }));
  const { stream } = await peer.open([user("go")]);
  await peer[Symbol.asyncDispose]();
  await expect(Array.fromAsync(stream)).rejects.toThrow();
});

// The provider packages repair or refuse these before they are sent.
test.each([
  ["five breakpoints", "messages", { messages: [{ role: "user", content: Array(5).fill(breakpoint) }] }, /At most 4/],
  [
    "text before a result",
    "messages",
    { messages: [go, toolUse, { role: "user", content: [breakpoint, { type: "tool_result", tool_use_id: "a" }] }] },
    /before the result/,
  ],
  [
    "invalid arguments",
    "chat/completions",
    {
      messages: [go, { role: "assistant", tool_calls: [{ id: "a", function: { name: "read", arguments: "{" } }] }, go],
    },
    /not a valid JSON/,
  ],
  ["a stored item", "responses", { input: [{ type: "item_reference", id: "a" }, go] }, /stores nothing/],
  ["a request for no stream", "responses", { input: "go", stream: false }, /only streams/],
])("rejects %s", async (_name, path, body, reason) => {
  await using server = await startModelServer(() => "Fine.");
  const response = await fetch(`${server.url}/${path}`, {
    method: "POST",
    body: JSON.stringify({ stream: true, ...body }),
  });
  expect(response.status).toBe(400);
  expect((await response.json()).error.message).toMatch(reason);
  expect(server.rejected).toHaveLength(1);
});
