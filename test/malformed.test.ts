/** What models get wrong in their calls, played by a scripted model through a real session. */

import { describe, expect, it, vi } from "vitest";
import * as z from "zod";
import { spawnParameters } from "../src/config/spawn-options.ts";
import { codingTools, defineTool } from "../src/index.ts";
import { call } from "../src/testing/index.ts";
import { scratch, spawn, start } from "./kit.ts";

const FILES = { "apples.txt": "one\ntwo\nthree\n", "notes/pears.txt": "The barn holds 7 pears.\n" };

const plan = defineTool({
  name: "plan",
  description: "Echoes a plan.",
  input: z.object({
    steps: z.array(z.object({ size: z.number(), depends_on: z.array(z.int()).optional() })),
    owner: z.string().nullable().optional(),
    labels: z.looseObject({}).optional(),
  }),
  run: (input) => input,
});

/** What the model reads after one call. */
async function tryCall(name, input) {
  const { session, lastOf } = await start(
    { "/root": [[call(name, input)], "Done."], "*": () => "Child's answer." },
    { places: scratch(FILES), tools: [...codingTools(), plan] },
  );
  await session.run("Go.");
  const { last, messages } = lastOf("/root");
  return { last, messages, session };
}

describe("a call whose meaning is plain runs", () => {
  it.each([
    ["numbers as strings", "read", { path: "apples.txt", offset: "2", limit: " 1" }, /^2→two\n/],
    ["a boolean as a string", "grep", { pattern: "BARN", ignore_case: "True" }, /7 pears/],
    ["false as a string", "grep", { pattern: "BARN", ignore_case: "false" }, /No matches/],
    ["null for what it leaves out", "read", { path: "apples.txt", limit: null, lines: null }, /three/],
    ["arguments encoded twice", "read", JSON.stringify('{"path":"apples.txt"}'), /three/],
  ])("with %s", async (_, name, input, expected) => {
    expect((await tryCall(name, input)).last).toMatch(expected);
  });

  it("with lists and objects as strings, at any depth, and the history keeps what was sent", async () => {
    const input = { steps: '[{"size": "1.5", "depends_on": null}]', owner: null, labels: '{"a": "1"}' };
    const { last, messages } = await tryCall("plan", input);
    expect(JSON.parse(last)).toEqual({ steps: [{ size: 1.5 }], owner: null, labels: { a: "1" } });
    expect(messages[1].calls[0].input).toEqual(input);
  });

  it("with one string for a list", async () => {
    const { session, lastOf } = await start({
      "/root": [[spawn("a"), call("wait_agent", { targets: "a" })], "Done."],
      "*": () => "Child's answer.",
    });
    await session.run("Go.");
    expect(lastOf("/root").messages[2].results[1].text).toContain("Child's answer.");
  });
});

describe("a spawn with every parameter filled in", () => {
  it.each([
    ["a new child", {}],
    ["an exact fork", { fork_turns: "all" }],
  ])("with the defaults that the schema names is the same as one without them, for %s", async (_, more) => {
    const { properties } = z.toJSONSchema(z.object(spawnParameters({})), { io: "input" });
    const defaults = Object.fromEntries(Object.entries(properties).map(([name, each]) => [name, each.default]));
    expect(Object.keys(defaults).filter((name) => defaults[name] === undefined)).toEqual(["message", "task_name"]);
    const { session, lastOf } = await start({
      "/root": [
        [spawn("bare", more), call("spawn_agent", { ...defaults, ...more, message: "Go.", task_name: "full" })],
        "Done.",
      ],
      "*": () => "Not JSON.",
    });
    await session.run("Go.");
    const shapeOf = (path) => {
      const { tools, model, reasoning, system } = lastOf(path);
      const { id, call, budget, ...spec } = session.state.agents.get(path).spec;
      return { tools, model, reasoning, system, spec, hasBudget: budget > 100_000 };
    };
    expect(shapeOf("/root/full")).toEqual(shapeOf("/root/bare"));
    expect(session.agents().map(({ status }) => status)).toEqual(["completed", "completed", "completed"]);
  });
});

describe("an answer under an output schema", () => {
  const outputSchema = { type: "object", required: ["n"] };

  it.each([
    ["in a fence after a quoted line", 'The file says:\n```\nn is 7\n```\nSo:\n```json\n{"n": 7}\n```\nDone.'],
    ["in a fence after a sentence that begins like JSON", '"n" is seven:\r\n```json\r\n{"n": 7}\r\n```'],
    ["in a fence that opens within a line", 'Here: ```json\n{"n": 7}\n```'],
    ["that has a fence inside a string", JSON.stringify({ n: 7, code: "```js\nn\n```" }, null, 2)],
  ])("is read at once %s", async (_, answer) => {
    const { session, model } = await start(() => answer);
    expect((await session.spawn({ message: "Count.", outputSchema }).wait()).output.n).toBe(7);
    expect(model.requests).toHaveLength(1);
  });

  it("is sent back when it is prose around a call that the model made", async () => {
    const { session } = await start({ "*": ['{"name": "grep", "arguments": {}} shows that n is 7.', '{"n": 7}'] });
    expect((await session.spawn({ message: "Count.", outputSchema }).wait()).output).toEqual({ n: 7 });
  });
});

describe("a call whose meaning is in doubt is refused", () => {
  it.each([
    ["a number with a unit", "bash", { command: "true", timeout_ms: "5s" }, /timeout_ms: .*expected number/],
    ["an empty string for a number", "read", { path: "apples.txt", offset: "" }, /offset: .*expected number/],
    ["a broken list", "wait_agent", { targets: '["a", ' }, /targets: .*expected array/],
    ["null for what it needs", "read", { path: null }, /^path is missing\. Call it as read\(path, offset\?/],
    ["another tool's parameter", "read", { file_path: "apples.txt" }, /no parameter "file_path": use path\./],
    ["a parameter in another unit", "bash", { command: "true", timeout: 5 }, /"timeout": use timeout_ms\./],
    [
      "a schema with a made-up type deep inside",
      "spawn_agent",
      { message: "Count.", output_schema: { properties: { counts: { items: { type: "int" } } } } },
      /No child was started.*the type "int" is none of/,
    ],
    ["a parameter with no match", "bash", { command: "ls", cwd: "notes" }, /no parameter "cwd"\. Call it as bash\(/],
    [
      "an unknown nested parameter",
      "plan",
      { steps: [{ size: 1, depends: [0] }] },
      /"steps.0.depends": use depends_on/,
    ],
  ])("with %s", async (_, name, input, expected) => {
    expect((await tryCall(name, input)).last).toMatch(expected);
  });

  it("before it starts a child with more authority than was meant", async () => {
    const { last, session } = await tryCall("spawn_agent", { message: "Look.", subagent_type: "explorer" });
    expect(last).toContain('There is no parameter "subagent_type": use agent_type.');
    expect(session.agents()).toHaveLength(1);
  });

  it.each([
    ["read", { path: "/root/apples", offset: 1, limit: 1, column: 0 }],
    ["grep", { pattern: "two", path: "/root/apples/apples.txt" }],
    ["find", { pattern: "*", path: "/root/apples/" }],
  ])("without a question to the user, when %s takes the agent's path for a file's", async (name, input) => {
    const approve = vi.fn();
    const { session, lastOf } = await start(
      { "/root/apples": [[call(name, input)], "Done."] },
      { places: scratch(FILES), tools: codingTools(), approve },
    );
    await session.spawn({ name: "apples", message: "Read apples.txt." }).wait();
    expect(lastOf("/root/apples").last).toContain("/root/apples is your name as an agent, not a file.");
    expect(approve).not.toHaveBeenCalled();
  });

  it("with the roles to choose from, when it makes one up", async () => {
    const { last, session } = await tryCall("spawn_agent", {
      message: "Look.",
      agent_type: "agent",
      fork_turns: "all",
    });
    expect(last).toMatch(/no role "agent".*default.*explorer/s);
    expect(session.agents()).toHaveLength(1);
  });

  it("in a few lines, however many faults it has", async () => {
    const input = Object.fromEntries(Array.from({ length: 500 }, (_, index) => [`extra${index}`, 1]));
    expect((await tryCall("read", input)).last.length).toBeLessThan(500);
  });
});

describe("a model that is lost", () => {
  it("is told that a child that has started has no result yet", async () => {
    const { session, requestsOf } = await start({ "/root": [[spawn("a")], "Done.", "Noted."], "*": ["Found."] });
    await session.run("Go.");
    expect(requestsOf("/root")[1].last).toContain("It has no result yet: call wait_agent");
  });

  it("learns that a spawn with every option filled in started nothing, and that its task ids are made up", async () => {
    const { session, requestsOf } = await start({
      "/root": [
        [spawn("a", { token_budget: 1e15, isolation: "worktree" })],
        [call("task_output", { task_id: "task_1", full: false })],
        "Done.",
      ],
    });
    await session.run("Go.");
    const [, afterSpawn, afterOutput] = requestsOf("/root");
    expect(afterSpawn.last).toContain("without a worktree");
    expect(afterOutput.last).toMatch(/no .*"task_1"/);
    expect(session.agents()).toHaveLength(1);
  });

  it("stops at the step limit with a partial result when it repeats one call", async () => {
    const { session, model } = await start(() => [call("task_list", {})], { maxSteps: 3 });
    expect(await session.run("Go.")).toMatchObject({ stop_reason: "max_steps", partial: true });
    expect(model.requests).toHaveLength(3);
  });
});

describe("a host's spawn is refused", () => {
  it.each([
    ["the tool's name for an option", { agent_type: "explorer" }, /no option agent_type\. Its options are: .*role/],
    ["a misspelt option", { permission: "read-only" }, /no option permission\. Did you mean permissions/],
    ["another word for the message", { message: undefined, prompt: "Look." }, /no option prompt/],
    ["tools in place of their names", { tools: codingTools() }, /^tools must be a list of names, not .{1,120}$/],
    ["a budget that is no number", { tokenBudget: Number.NaN }, /tokenBudget must be a whole number above 0, not NaN/],
    ["an unknown mode", { permissions: "readonly" }, /must be one of read-only, .*not 'readonly'/],
    ["one name for a list", { tools: "read" }, /tools must be a list/],
  ])("with %s", async (_, options, expected) => {
    const { session } = await start(() => "Done.");
    expect(() => session.spawn({ message: "Look.", ...options })).toThrow(expected);
    expect(session.agents()).toHaveLength(1);
  });
});
