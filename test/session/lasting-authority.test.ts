/** Approvals that outlive their call, and the root's limits across a handoff, a new model and a resume. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codingTools, defineHandoff } from "../../src/index.ts";
import { call, scriptedModel } from "../../src/testing/index.ts";
import { next, scratch, simpleTool, start } from "../kit.ts";

const asked = ({ type }) => type === "approval_requested";

/** Each gives options for the session, and then a yes to the one open request. */
const DECIDERS = {
  "the host": () => ({ approve: () => undefined, allow: (session) => session.decide(session.approvals()[0].id, ONCE) }),
  "a slow approver": () => {
    const { promise, resolve } = Promise.withResolvers();
    return { approve: () => promise, allow: () => resolve(ONCE) };
  },
};
const ONCE = { verdict: "once" };

test.each(Object.entries(DECIDERS))("a job's request follows it to the background, for %s", async (_, decider) => {
  const { approve, allow } = decider();
  const job = (context) => ({
    kind: { name: "download", letter: "d" },
    description: "A download",
    async run({ signal }) {
      await context.authorize({ kind: "network", domain: "localhost" }, signal);
      return { text: "Downloaded." };
    },
  });
  const tools = [simpleTool("download", (_input, context) => context.runJob(job(context)))];
  const script = { "/root": [[call("download", {})], "Waiting.", ({ last }) => last] };
  const { session } = await start(script, { tools, approve, backgroundAfter: 0.05 });
  const finished = session.run("go");
  await next(session, ({ type }) => type === "turn_ended");
  expect(session.approvals()).toHaveLength(1);
  allow(session);
  expect((await finished).text).toContain("Downloaded.");
  expect(session.approvals()).toEqual([]);
});

test.each(Object.entries(DECIDERS))("a shell node's request outlasts an interrupt, for %s", async (_, decider) => {
  const { approve, allow } = decider();
  const script = { "/root": [[call("run_workflow", { workflow: "nodes:\n  a: { run: touch made }" })], "Waiting."] };
  const { session, places } = await start(script, { tools: codingTools(), permissions: "ask", approve });
  const finished = session.run("go");
  await next(session, asked);
  await session.agent("/root").interrupt();
  expect(session.approvals()).toHaveLength(1);
  allow(session);
  await finished;
  expect(existsSync(join(places.cwd, "made"))).toBe(true);
});

/** Tries to write the file that the prompt names. */
const writing = ({ last, messages }) =>
  messages.at(-1).role === "user" ? [call("write", { path: last.trim(), content: "" })] : "Tried.";
const role = (name, more) => ({ name, description: name, ...more });

async function canWrite({ session, places }, name) {
  await session.run(name);
  return existsSync(join(places.cwd, name));
}

test("a read-only root stays so after a handoff and a change of model", async () => {
  const brief = { summary: "s", actions_taken: [], recommendation: "r", urgency: "low" };
  const opened = await start(({ step }) => (step === 0 ? [call("pass", brief)] : "Passed."), {
    role: "reader",
    roles: [role("reader", { permissions: "read-only" }), role("writer")],
    tools: [...codingTools(), defineHandoff({ name: "pass", description: "Hands off.", to: "writer" })],
    models: { other: scriptedModel(writing) },
  });
  await opened.session.run("go");
  opened.session.setModel("other");
  expect(opened.session.agent("/root").role).toBe("writer");
  expect(await canWrite(opened, "a")).toBe(false);
});

test("the root's mode follows its role as it is at each resume", async () => {
  const places = scratch();
  const seen = [];
  const ids = [];
  for (const [index, permissions] of [undefined, "read-only", undefined, undefined].entries()) {
    const roles = [role("mine", { permissions })];
    const opened = await start(writing, { places, resume: ids[0], role: "mine", roles, tools: codingTools() });
    seen.push(await canWrite(opened, `file${index}`));
    ids.push(opened.session.id);
    await opened.session.close();
  }
  expect(seen).toEqual([true, false, true, true]);
});
