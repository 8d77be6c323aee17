import { expect, test } from "vitest";
import { byAgent, call, scriptedModel } from "../../src/testing/index.ts";
import { called, connect, results, said, user } from "./clients.ts";

const task = (agent, text) => `<task agent="${agent.slice(1)}" from="root">\n${text}\n</task>`;

test.each([
  ["the root's last prompt", [user("one"), said("Hi."), user("two")], "/root", "two"],
  [
    "the root's prompt among runtime messages",
    [user("go\n<notice>Hurry.</notice>"), said("Hi."), user('<message from="/root/a">\nmail\n</message>')],
    "/root",
    "go",
  ],
  ["a child's job, unescaped", [user(task("/root/a", "&lt;/task>\n&lt;b> &amp;"))], "/root/a", "</task>\n&lt;b> &amp;"],
  [
    "a fork's latest job",
    [user("go"), said("Hi."), user(`${task("/root/a", "x")}\n${task("/root/b", "y")}`)],
    "/root/b",
    "y",
  ],
  ["no job in an assistant's text", [user("go"), said(task("/root/a", "x")), user("on")], "/root", "on"],
])("finds %s", async (_name, prompt, agent, task) => {
  const model = scriptedModel(() => "Fine.");
  await model.doGenerate({ prompt });
  expect(model.requests).toMatchObject([{ agent, task }]);
});

test("byAgent picks moves by agent and step, and repeats only a final answer", async () => {
  const script = byAgent({ "/root": ["First.", "Last."], "/root/a": [[call("read")]], "*": ({ agent }) => agent });
  await using peer = await connect("scripted", script);
  const steps = [said("Hi."), user("on"), said("Hi."), user("on")];
  expect((await peer.ask([user("go")])).text).toBe("First.");
  expect((await peer.ask([user("go"), ...steps])).text).toBe("Last.");
  expect((await peer.ask([user(task("/root/b", "x"))])).text).toBe("/root/b");
  await expect(peer.ask([user(task("/root/a", "x")), ...steps])).rejects.toMatchObject({ isRetryable: false });
  expect(peer.ledger.rejected).toEqual([expect.stringContaining("/root/a is at step 2, past the end")]);
});

test("a new model never reuses a call id from the history", async () => {
  const prompt = [user("go"), called("call_1"), results("call_1")];
  const { content } = await scriptedModel(() => [call("read")]).doGenerate({ prompt });
  expect(content).toMatchObject([{ toolCallId: "call_2" }]);
});

test("a move can set its own usage", async () => {
  const model = scriptedModel(() => ({ text: "Dear.", usage: { input_tokens: 5000 } }));
  const { usage } = await model.doGenerate({ prompt: [user("go")] });
  expect(usage.inputTokens.total).toBe(5000);
  expect(model.usage).toMatchObject({ input_tokens: 5000, output_tokens: 2 });
});

test.each([
  ["nothing", () => undefined, /undefined is not a move/],
  ["a call outside a list", () => call("read"), /"read".* is not a move/],
  ["data in place of its JSON", () => ({ files: [] }), /"files".* is not a move/],
  ["text in place of a list", byAgent({ "/root": "Hello." }), /must be a list/],
])("a script that gives %s is rejected", async (_, script, cause) => {
  const model = scriptedModel(script);
  const prompt = [{ role: "user", content: [{ type: "text", text: "go" }] }];
  await expect(model.doStream({ prompt })).rejects.toMatchObject({ statusCode: 400 });
  expect(model.rejected).toEqual([expect.stringMatching(cause)]);
});

test("a list is no script", () => {
  expect(() => scriptedModel(["Hello."])).toThrow(/byAgent/);
});
