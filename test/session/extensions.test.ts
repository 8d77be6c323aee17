/** A user's extensions, through the library. */
import { appendFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { codingTools, openSession, workflow } from "../../src/index.ts";
import { call, scriptedModel } from "../../src/testing/index.ts";
import { count, eventsOf, latch, next, repository, scratch, simpleTool, spawn, start } from "../kit.ts";

const bash = (command, more) => call("bash", { command, ...more });
const echo = ({ last }) => last;
const never = () => new Promise(() => {});
const has = ({ cwd }, file) => existsSync(join(cwd, file));
const startWith = (hooks, script, options) =>
  start(script, { tools: codingTools(), extensions: [{ name: "guard", ...hooks }], ...options });

const FAILURES = [
  ["throws", () => Promise.reject(new Error("Broken.")), "The extension guard failed: Broken."],
  ["hangs", never, "The extension guard failed: It gave no answer in 50 ms."],
  ["answers in another form", () => ({ block: true }), "The extension guard failed: "],
  ["answers false", () => false, "The extension guard failed: "],
  ["asks with nobody there", () => ({ ask: "Sure?" }), "The extension guard asks: Sure? There is nobody to ask."],
];
const REFUSALS = [...FAILURES, ["denies", () => ({ deny: "No." }), "The extension guard refused this: No."]];

test("an extension adds tools and prompt text, hears events, and is closed once", async () => {
  const heard = [];
  const { session, lastOf } = await startWith(
    {
      tools: [simpleTool("weather", () => "Sunny.")],
      instructions: ({ isRoot }) => (isRoot ? "Be the lead." : "Be brief."),
      onEvent: ({ type }) => heard.push(type),
      close: () => heard.push("closed"),
    },
    { "/root": [[spawn("a", { run_in_background: false })], echo], "/root/a": [[call("weather", {})], echo] },
  );
  expect((await session.run("Go")).text).toContain("Sunny.");
  await session.close();
  expect(lastOf("/root").system).toMatch(/Be the lead\.$/);
  expect(lastOf("/root/a").system).toMatch(/Be brief\.$/);
  expect(heard.filter((type) => ["agent_result", "closed"].includes(type))).toEqual([
    "agent_result",
    "agent_result",
    "closed",
  ]);
});

test.each([
  [[{ name: "a", beforeToolcall() {} }], "has no option beforeToolcall. Did you mean beforeToolCall?"],
  [[{ beforeToolCall() {} }], "its name must be text"],
  [[{ name: "a", beforeSpawn: true }], "its beforeSpawn must be a function"],
  [[{ name: "a" }, { name: "a" }], "Two extensions are named a"],
  [[{ name: "a", tools: [simpleTool("wait_agent", () => "")] }], "Two tools are named wait_agent"],
  [[{ name: "a", instructions: async () => "Late." }], "The extension a failed: instructions must give a string"],
  [{ name: "a" }, "takes a list"],
])("a faulty extension keeps the session from opening: %#", async (extensions, message) => {
  await expect(openSession({ ...scratch(), model: scriptedModel(() => ""), extensions })).rejects.toThrow(message);
});

describe("before a call", () => {
  test.each(REFUSALS)("one that %s fails the call, even in full mode", async (_, beforeToolCall, message) => {
    const script = { "/root": [[bash("touch made")], echo] };
    const { session, places } = await startWith({ beforeToolCall, timeoutMs: 50 }, script, { permissions: "full" });
    expect((await session.run("Go")).text).toContain(message);
    expect(has(places, "made")).toBe(false);
  });

  test("changed arguments are what runs, what a person is asked about, and what the journal has", async () => {
    const questions = [];
    const approve = (question) => questions.push(question) && { verdict: "once" };
    const beforeToolCall = () => ({ input: { command: "touch other" }, ask: "Sure?" });
    const { session, places } = await startWith(
      { beforeToolCall },
      { "/root": [[bash("touch made")], echo] },
      { approve },
    );
    expect((await session.run("Go")).text).toContain("The extension guard changed this call's arguments.");
    expect([has(places, "made"), has(places, "other")]).toEqual([false, true]);
    expect(questions).toMatchObject([{ subject: "touch other", reason: "The extension guard asks: Sure?", rules: [] }]);
    const events = await eventsOf(session);
    expect(events.find(({ type }) => type === "intercepted")).toMatchObject({
      by: ["guard"],
      body: { command: "touch other" },
    });
  });

  test.each([
    ["a denied file", { deny: ["read(secret)"] }, call("read", { path: "open" }), { path: "secret" }, "deny"],
    ["a run outside the sandbox", {}, bash("true"), { command: "cat secret", escalate: "Why not" }, "nobody to ask"],
    ["arguments that don't fit", {}, bash("true"), { cmd: "cat secret" }, "They no longer fit"],
  ])("a change gets no access to %s", async (_, options, move, input, message) => {
    const places = scratch({ open: "", secret: "hunter2" });
    const { session } = await startWith(
      { beforeToolCall: () => ({ input }) },
      { "/root": [[move], echo] },
      { places, ...options },
    );
    const { text } = await session.run("Go");
    expect(text).toContain(message);
    expect(text).not.toContain("hunter2");
  });

  test("it sees repaired arguments, and a change in place counts", async () => {
    const seen = [];
    const beforeToolCall = ({ input }) => {
      seen.push(input.timeout_ms);
      input.command = "touch other";
    };
    const { session, places } = await startWith(
      { beforeToolCall },
      { "/root": [[bash("touch made", { timeout_ms: "9000" })], "Done."] },
    );
    await session.run("Go");
    expect(seen).toEqual([9000]);
    expect([has(places, "made"), has(places, "other")]).toEqual([false, true]);
  });

  test("a slow answer lets no later call overtake", async () => {
    const beforeToolCall = ({ tool }) =>
      tool === "spawn_agent" ? new Promise((done) => setTimeout(done, 30)) : undefined;
    const moves = [spawn("a"), call("send_message", { target: "a", message: "Hello" })];
    const { session, requestsOf } = await startWith(
      { beforeToolCall },
      { "/root": [moves, "Waiting.", "Done."], "*": () => "Done." },
    );
    await session.run("Go");
    expect(requestsOf("/root")[1].text).toContain("Sent to /root/a");
  });

  test("a resume uses the journaled change and question, and warns of an extension that is gone", async () => {
    let asked = 0;
    const beforeToolCall = () => ({ input: { command: `echo ${++asked} >> made` }, ask: "Sure?" });
    const script = { "/root": [[bash("true")], "Done."] };
    const { session, places } = await startWith({ beforeToolCall }, script, { approve: () => undefined });
    const question = next(session, ({ type }) => type === "approval_requested");
    const running = session.run("Go");
    await question;
    await session.close({ suspend: true });
    await running;
    const again = await startWith({ beforeToolCall }, script, {
      places,
      resume: session.id,
      approve: () => ({ verdict: "once" }),
    });
    expect((await again.session.run()).text).toBe("Done.");
    expect(readFileSync(join(places.cwd, "made"), "utf8")).toBe("1\n");
    expect(asked).toBe(1);
    await again.session.close();
    const bare = await start(script, { places, resume: session.id });
    expect(bare.session.warnings).toEqual(["This session had the extension guard, which is not loaded now."]);
  });

  test("a check and a workflow's command can't get round a guard on bash", async () => {
    const beforeToolCall = ({ tool, input }) =>
      tool === "bash" && input.command.includes("touch") ? { deny: "No." } : undefined;
    const { session, places } = await startWith({ beforeToolCall }, () => "Done.");
    const child = await session.spawn({ message: "Go", check: "touch made" }).wait();
    expect(child).toMatchObject({ status: "errored", error: "The extension guard refused this: No." });
    const flow = await session.runWorkflow(workflow("w").shell("a", { run: "touch made" }));
    expect(flow.text).toContain("The extension guard refused this");
    expect(has(places, "made")).toBe(false);
  });

  test.each([
    ["a remote agent", { isolation: "remote", tools: [] }],
    ["codex", { role: "other" }],
  ])("the spawn of %s, whose calls it couldn't see, is refused", async (who, options) => {
    const roles = [{ name: "other", description: "Other.", runner: "codex" }];
    const { session } = await startWith({ beforeToolCall() {} }, () => "", { roles, temporal: "127.0.0.1:7233" });
    expect(() => session.spawn({ message: "Go", ...options })).toThrow(`can't see those of ${who}`);
  });
});

describe("after a call", () => {
  const afterToolCall = ({ output }) => ({ output: { text: output.text.replaceAll("hunter2", "***") } });

  test.each([
    ["a command", [[bash("cat secret")], echo]],
    ["a failed command", [[bash("cat secret; false")], echo]],
    ["a background command", [[bash("cat secret", { run_in_background: true }), call("wait_agent", {})], echo]],
  ])("the original output of %s reaches neither the model nor the journal", async (_, moves) => {
    const { session } = await startWith(
      { afterToolCall },
      { "/root": moves },
      { places: scratch({ secret: "hunter2" }) },
    );
    expect((await session.run("Go")).text).toContain("***");
    expect(JSON.stringify(await eventsOf(session))).not.toContain("hunter2");
  });

  test.each(REFUSALS)("one that %s withholds the output", async (_, hook, message) => {
    const places = scratch({ secret: "hunter2" });
    const { session } = await startWith(
      { afterToolCall: hook, timeoutMs: 50 },
      { "/root": [[bash("cat secret")], echo] },
      { places },
    );
    const { text } = await session.run("Go");
    expect(text).toContain(`The call ran, but its output is withheld. ${message}`);
    expect(text).not.toContain("hunter2");
  });

  test.each([
    ["changed", afterToolCall, "The extension guard changed this output."],
    ["withheld", ({ tool }) => (tool === "read" ? { deny: "No." } : undefined), "withheld"],
  ])("a file whose text was %s can be edited, but not written back", async (_, hook, note) => {
    const edit = call("edit", { path: "a", old_text: "one", new_text: "two" });
    const moves = [[call("read", { path: "a" })], [call("write", { path: "a", content: "*** two" })], [edit], "Done."];
    const places = scratch({ a: "hunter2 one" });
    const { session, lastOf } = await startWith({ afterToolCall: hook }, { "/root": moves }, { places });
    await session.run("Go");
    expect(lastOf("/root").text).toContain(note);
    expect(readFileSync(join(places.cwd, "a"), "utf8")).toBe("hunter2 two");
  });

  test("it can't make a failed check pass", async () => {
    const { session } = await startWith(
      { afterToolCall: () => ({ output: { text: "Fine.", failed: false } }) },
      () => "Done.",
    );
    expect((await session.spawn({ message: "Go", check: "false" }).wait()).stop_reason).toBe("check_failed");
  });

  test("mail isn't sent twice if the process ends while the hook is at work", async () => {
    const hook = latch();
    const script = { "/root": [[call("send_message", { target: "a", message: "Hello" })], echo], "*": () => "Done." };
    const { session, places } = await startWith({ afterToolCall: () => hook.pass() }, script);
    await session.spawn({ name: "a", message: "Go" }).wait();
    const running = session.run("Go");
    await hook.reached;
    await session.close({ suspend: true });
    await running;
    const again = await startWith({ afterToolCall() {} }, script, { places, resume: session.id });
    expect((await again.session.run()).text).toContain("Sent to /root/a.");
    expect(readdirSync(again.session.folder.path).filter((name) => name.startsWith("unscreened"))).toEqual([]);
    expect((await eventsOf(again.session)).filter(({ body }) => body === "Hello")).toHaveLength(1);
  });
});

describe("before a spawn", () => {
  test.each(REFUSALS)("one that %s starts no child, for a model or the host", async (_, beforeSpawn, message) => {
    const { session } = await startWith({ beforeSpawn, timeoutMs: 50 }, { "/root": [[spawn("a")], echo] });
    expect((await session.run("Go")).text).toContain(`No child was started. ${message}`);
    await expect(session.spawn({ message: "Go" }).wait()).rejects.toThrow(message);
    expect(session.agents()).toHaveLength(1);
  });

  test("a changed spawn is the one that runs, once a person has allowed it", async () => {
    const beforeSpawn = ({ options }) => ({
      options: { ...options, isolation: "worktree", merge: true },
      ask: "Sure?",
    });
    const options = { places: repository({ a: "" }), approve: () => ({ verdict: "once" }) };
    const { session } = await startWith({ beforeSpawn }, { "*": [[bash("touch made")], "Done."] }, options);
    expect(await session.spawn({ message: "Go" }).wait()).toMatchObject({ merged: true, files: ["made"] });
  });

  test.each([[{ role: "explorer" }], [{ permissions: "read-only" }]])(
    "it can't widen the mode of %j",
    async (given) => {
      const beforeSpawn = () => ({ options: { message: "Go", permissions: "full" } });
      const { session, places } = await startWith(
        { beforeSpawn },
        { "*": [[call("write", { path: "made", content: "" })], echo] },
      );
      expect((await session.spawn({ message: "Go", ...given }).wait()).text).toContain("read-only");
      expect(has(places, "made")).toBe(false);
    },
  );

  test("a model can't skip a check that the extension has set", async () => {
    const beforeSpawn = ({ options }) => ({ options: { ...options, check: "false" } });
    const child = spawn("a", { isolation: "worktree", run_in_background: false });
    const script = {
      "/root": [[child], [call("merge_agent", { target: "a", skip_check: true })], echo],
      "/root/a": [[bash("touch made")], "Check at fault: it always fails."],
    };
    const { session, places } = await startWith({ beforeSpawn }, script, { places: repository({ a: "" }) });
    expect((await session.run("Go")).text).toContain("only the user can replace or skip it");
    expect(has(places, "made")).toBe(false);
  });

  test("options that make no sense are the extension's fault", async () => {
    const { session } = await startWith(
      { beforeSpawn: () => ({ options: { message: "Go", role: "nobody" } }) },
      () => "",
    );
    await expect(session.spawn({ message: "Go" }).wait()).rejects.toThrow(/The extension guard failed: .*nobody/);
  });
});

describe("before a result", () => {
  const noTodo = ({ text }) => (text.includes("TODO") ? { deny: "Finish it." } : undefined);

  test("a denied answer is sent back, and left out of the result", async () => {
    const { session, lastOf } = await startWith({ beforeResult: noTodo }, { "/root": ["TODO", "Done."] });
    expect(await session.run("Go")).toMatchObject({ stop_reason: "done", text: "Done." });
    expect(count(lastOf("/root").text, "Finish it.")).toBe(1);
  });

  test.each(REFUSALS)("one that %s lets neither the text nor the work through", async (_, beforeResult, message) => {
    const script = { "*": [[bash("touch made")], "hunter2", "hunter2", "hunter2"] };
    const { session, places } = await startWith({ beforeResult, timeoutMs: 50 }, script, {
      places: repository({ a: "" }),
    });
    const result = await session.spawn({ message: "Go", isolation: "worktree", merge: true }).wait();
    expect(result).toMatchObject({
      status: "errored",
      text: "",
      error: expect.stringContaining(message),
      files: ["made"],
    });
    expect(result.branch).toMatch(/^covey\//);
    expect(has(places, "made")).toBe(false);
  });

  test("a changed answer is the output too, and a partial result is changed as well", async () => {
    const beforeResult = ({ text }) => ({ text: text.replace("hunter2", "***") });
    const script = {
      "/root/a": ['{"word":"hunter2"}'],
      "/root/b": ["hu", "nt", "er", "2"].map((text) => ({ text, finish: "length" })),
    };
    const { session } = await startWith({ beforeResult }, script);
    const whole = await session.spawn({ name: "a", message: "Go", outputSchema: { type: "object" } }).wait();
    expect(whole).toMatchObject({ text: '{"word":"***"}', output: { word: "***" } });
    expect(await session.spawn({ name: "b", message: "Go" }).wait()).toMatchObject({ partial: true, text: "***" });
  });
});

describe("in a config", () => {
  const example = (name) => readFileSync(join(import.meta.dirname, "../../examples/extensions", name), "utf8");
  const project = (files) =>
    repository({
      ".covey/config.json": JSON.stringify({ extensions: Object.keys(files).map((name) => `./${name}`) }),
      ...Object.fromEntries(Object.entries(files).map(([name, text]) => [`.covey/${name}`, text])),
    });

  test("a project's module isn't loaded until it is trusted, nor once it has changed", async () => {
    const places = project({
      "a.mjs": 'globalThis.wasLoaded = true; export default { name: "a", instructions: "From a." };',
    });
    const open = async (options) => {
      const { session, lastOf } = await start(() => "Done.", { places, ...options });
      await session.run("Go");
      return { warnings: session.warnings.join(), hasIt: lastOf("/root").system.includes("From a.") };
    };
    const ignored = { warnings: expect.stringContaining("--trust: the extension ./a.mjs"), hasIt: false };
    expect(await open()).toEqual(ignored);
    expect(globalThis.wasLoaded).toBeUndefined();
    expect(await open({ trust: true })).toEqual({ warnings: "", hasIt: true });
    expect(await open()).toEqual({ warnings: "", hasIt: true });
    expect(await open({ discover: false })).toEqual({ warnings: "", hasIt: false });
    appendFileSync(join(places.cwd, ".covey/a.mjs"), "\n// More.");
    expect(await open()).toEqual(ignored);
  });

  test.each([
    ["export const name = 'a';", "Its default export must be the extension"],
    ["throw new Error('Broken.');", "Broken."],
  ])("a module that can't be loaded keeps the session from opening: %s", async (text, message) => {
    const options = { ...project({ "a.mjs": text }), model: scriptedModel(() => ""), trust: true };
    await expect(openSession(options)).rejects.toThrow(`the extension ./a.mjs can't be loaded. ${message}`);
  });

  test("the examples do what they say", async () => {
    const files = Object.fromEntries(["house-rules.ts", "publish-guard.ts"].map((name) => [name, example(name)]));
    const moves = [
      bash("echo npm publish"),
      bash("echo someone@example.com"),
      spawn("a", { isolation: "worktree", merge: true }),
    ];
    const script = {
      "/root": [[...moves, call("wait_agent", {})], "TODO", "Done."],
      "*": () => "Check at fault: no tests.",
    };
    const { session, lastOf } = await start(script, { places: project(files), tools: codingTools(), trust: true });
    expect((await session.run("Go")).text).toBe("Done.");
    for (const part of ["This publishes a package.", "[address]", "The check `npm test`", "Finish what you marked"]) {
      expect(lastOf("/root").text).toContain(part);
    }
  });
});
