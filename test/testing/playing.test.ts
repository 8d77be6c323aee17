import { APICallError } from "@ai-sdk/provider";
import { describe, expect, test, vi } from "vitest";
import { byAgent, call, manualClock } from "../../src/testing/index.ts";
import { CLIENTS, called, connect, results, said, user } from "./clients.ts";

const go = [user("go")];

describe.each(CLIENTS)("%s", (client) => {
  test("plays a conversation with reasoning and parallel calls, and bills what it reports", async () => {
    const first = {
      reasoning: "Hm.",
      text: "Two files 😀.",
      chunks: 4,
      calls: [call("read", { path: "a" }), call("read")],
    };
    await using peer = await connect(client, byAgent({ "/root": [first, ({ last }) => `Saw ${last}`] }));
    const start = [{ role: "system", content: "Be brief." }, ...go];
    const one = await peer.ask(start);
    expect(one).toMatchObject({ text: first.text, deltas: 4, finish: "tool-calls", errors: [] });
    expect(one.calls.map(({ input }) => JSON.parse(input))).toEqual([{ path: "a" }, {}]);

    const ids = one.calls.map(({ toolCallId }) => toolCallId);
    one.message.content.push(...called(...ids).content);
    const two = await peer.ask([...start, one.message, results(...ids), user("mail")], { maxOutputTokens: 99 });
    expect(two).toMatchObject({ text: "Saw result of call_1\nresult of call_2\nmail", finish: "stop" });

    const request = peer.ledger.requests[1];
    expect(request).toMatchObject({ system: "Be brief.", tools: ["read"], step: 1, maxOutputTokens: 99 });
    expect(request.messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "user"]);
    expect(request.messages[2].results[1]).toEqual({
      id: "call_2",
      name: "read",
      text: "result of call_2",
      failed: false,
    });
    expect(peer.ledger.usage).toMatchObject({
      requests: 2,
      input_tokens: one.usage.inputTokens.total + two.usage.inputTokens.total,
      output_tokens: one.usage.outputTokens.total + two.usage.outputTokens.total,
    });
  });

  test("sends malformed arguments as they are", async () => {
    await using peer = await connect(client, () => [call("read", '{"path": ')]);
    expect((await peer.ask(go)).calls).toMatchObject([{ toolName: "read", input: '{"path": ' }]);
  });

  test("cuts the answer at the output cap, with a token for each CJK character", async () => {
    await using peer = await connect(client, () => ({ text: "字".repeat(30), calls: [call("read")] }));
    const reply = await peer.ask(go, { maxOutputTokens: 16 });
    expect(reply).toMatchObject({ text: "字".repeat(16), finish: "length", calls: [] });
    expect(reply.usage.outputTokens.total).toBe(16);
  });

  test("fails with a provider's error", async () => {
    const error = { status: 429, message: "Slow down.", code: "insufficient_quota", retryAfter: 7 };
    await using peer = await connect(client, () => ({ error }));
    const thrown = await peer.ask(go).catch((reason) => reason);
    expect(APICallError.isInstance(thrown)).toBe(true);
    expect(thrown).toMatchObject({ statusCode: 429, message: "Slow down.", responseHeaders: { "retry-after": "7" } });
    expect(thrown.responseBody).toContain("insufficient_quota");
    expect(peer.ledger).toMatchObject({ rejected: [], usage: { requests: 0 } });
  });

  test("breaks a stream with an error, or with no finish reason", async () => {
    const moves = [
      { text: "Half", streamError: "It broke." },
      { text: "Half", finish: "none" },
    ];
    await using peer = await connect(client, () => moves.shift());
    const broken = await peer.ask(go);
    expect(broken.text).toBe("Half");
    expect(broken.errors[0].message).toContain("It broke.");
    const ended = await peer.ask(go);
    expect(ended.text).toBe("Half");
    expect(ended.finish).not.toBe("stop");
    expect(peer.ledger.usage.requests).toBe(0);
  });

  test("hangs until the caller hangs up, and tells the script", async () => {
    await using peer = await connect(client, () => ({ text: "Half", hang: true }));
    const caller = new AbortController();
    const { stream } = await peer.open(go, { abortSignal: caller.signal });
    const reading = (async () => {
      for await (const part of stream) if (part.delta === "Half") caller.abort();
    })();
    await expect(reading).rejects.toThrow(/abort/i);
    await vi.waitFor(() => expect(peer.ledger.requests[0].signal.aborted).toBe(true));
  });

  test("drops its delay when the caller hangs up", async () => {
    const clock = manualClock();
    await using peer = await connect(client, () => ({ text: "Late.", delayMs: 1000 }), { clock });
    const caller = new AbortController();
    const asking = peer.ask(go, { abortSignal: caller.signal });
    await vi.waitFor(() => expect(clock.pending).toBe(1), 4000);
    caller.abort();
    await expect(asking).rejects.toThrow(/abort/i);
    await vi.waitFor(() => expect(clock.pending).toBe(0), 4000);
    expect(peer.ledger.rejected).toEqual([]);
  });

  test.each(
    [
      ["an unanswered call", [...go, called("a", "b"), results("a")], /b has no result/],
      ["a doubled result", [...go, called("a"), results("a", "a")], /two results/],
      ["an orphan result", [...go, said("Hi."), results("a")], /no call/],
      ["text between a call and its result", [...go, called("a"), said("Hi."), user("mail")], /before the result/],
      ["a closing assistant message", [...go, said("Hi.")], /ends in an assistant/],
      ["an empty message", [user("")], /empty/],
      ["an id used twice", [...go, called("a"), results("a"), called("a"), results("a")], /used twice/],
      ["a tiny output cap", go, /at least 16/, { maxOutputTokens: 15 }],
      ["too long a history", [user("word ".repeat(200))], /context length|too long|context window/],
    ].map(([name, prompt, reason, more]) => ({ name, prompt, reason, more })),
  )("rejects $name", async ({ prompt, reason, more }) => {
    await using peer = await connect(client, () => "Fine.", { contextWindow: 200 });
    await expect(peer.ask(prompt, more)).rejects.toMatchObject({
      statusCode: 400,
      message: expect.stringMatching(reason),
    });
    expect(peer.ledger).toMatchObject({ rejected: [expect.stringMatching(reason)], requests: [] });
  });
});

test.each(["scripted", "anthropic"])("%s binds thinking to its text and to all before it", async (client) => {
  await using peer = await connect(client, () => ({ reasoning: "Hm.", text: "Done." }));
  const { message } = await peer.ask(go);
  const altered = structuredClone(message);
  altered.content[0].text = "Ha.";
  const more = user("more");
  await peer.ask([...go, message, more]);
  await expect(peer.ask([...go, altered, more])).rejects.toThrow(/signature/);
  await expect(peer.ask([user("other"), message, more])).rejects.toThrow(/signature/);
  await expect(peer.ask([{ role: "system", content: "New." }, ...go, message, more])).rejects.toThrow(/signature/);
  await expect(peer.ask([...go, message, more], { tools: [] })).rejects.toThrow(/signature/);
});
