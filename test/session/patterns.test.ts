import { expect, test } from "vitest";
import * as z from "zod";
import { defineHandoff } from "../../src/index.ts";
import { call, manualClock } from "../../src/testing/index.ts";
import { latch, next, simpleTool, start } from "../kit.ts";

const echo = ({ last }) => last;
const asked = ({ type }) => type === "approval_requested";
const BRIEF = { summary: "No signal", actions_taken: ["Restart"], recommendation: "Check the line", urgency: "high" };

test("after a handoff the other role answers, with its own tools and no old reasoning, also after a restart", async () => {
  const options = {
    role: "desk",
    roles: [
      { name: "desk", description: "Front line", prompt: "DESK", tools: ["transfer"] },
      { name: "engineer", description: "Lines", prompt: "ENGINEER", tools: ["probe"] },
    ],
    tools: [
      defineHandoff({ name: "transfer", description: "Hand over", to: "engineer", fields: { customer: z.string() } }),
      simpleTool("probe", () => ""),
    ],
  };
  const who = ({ system, tools }) => `${system.split("\n").at(-1)} ${tools}`;
  const script = {
    "/root": [
      [call("transfer", BRIEF)],
      { reasoning: "hm", calls: [call("transfer", { ...BRIEF, customer: "c7" })] },
      who,
      who,
    ],
  };
  const { session, places, requestsOf } = await start(script, options);
  expect((await session.run("help")).text).toBe("ENGINEER probe");
  expect(requestsOf("/root")[1].last).toContain("customer");
  expect(requestsOf("/root")[2].last).toContain('"urgency":"high","customer":"c7"');
  await session.close();
  expect((await (await start(script, { ...options, places, resume: "last" })).session.run("more")).text).toBe(
    "ENGINEER probe",
  );
});

test("parallel queries share a context, and give every outcome in order", async () => {
  const { session } = await start(({ task }) =>
    task.endsWith("fail") ? { error: { status: 400, message: "no" } } : task,
  );
  const results = await session.parallel(["one", "fail", { message: "three", role: "nobody" }], { context: "SHARED" });
  expect(results).toMatchObject([
    { status: "completed", text: "SHARED\n\none" },
    { status: "errored", error: expect.stringContaining("no") },
    { status: "errored", error: expect.stringContaining('no role "nobody"') },
  ]);
});

const refund = (more) =>
  simpleTool("refund", () => "refunded", {
    needsApproval: () => ({ reason: "Large", recommendation: "Pay", evidence: ["Photo"], ...more }),
  });

test("a supervisor agent decides an escalation from its recommendation and evidence, and its feedback is passed on", async () => {
  const { session, lastOf } = await start(
    {
      "/root": [[call("refund", {})], echo],
      "/root/boss": [JSON.stringify({ approved: true, feedback: "Apologise too." })],
    },
    {
      tools: [refund()],
      roles: [{ name: "boss", description: "Decides", tools: [] }],
      approve: (question) => session.askSupervisor("boss", question),
    },
  );
  expect((await session.run("go")).text).toBe("refunded\n[Approved: Apologise too.]");
  expect(lastOf("/root/boss").task).toMatch(/Large[\s\S]*Pay[\s\S]*Photo/);
});

test("an escalation shows as waiting, counts as paused, and is denied when its time is up", async () => {
  const clock = manualClock();
  const { session } = await start(
    { "*": [[call("refund", {})], echo] },
    { clock, tools: [refund({ timeoutMs: 60_000 })], approve() {} },
  );
  const child = session.spawn({ message: "Handle   the claim" });
  await next(session, asked);
  expect(session.tasks.get(child.id)).toMatchObject({
    kind: "local_agent",
    description: "Handle the claim",
    status: "running",
    tool_calls: 1,
  });
  expect(child.activity).toMatch(/^waiting for approval/);
  await clock.advance(60_000);
  expect((await child.wait()).text).toContain("nobody decided in time");
  expect(session.tasks.get(child.id)).toMatchObject({ status: "completed", paused_ms: 60_000, ended: clock.now() });
});

test("a background tool returns at once, and its outcome is a notification", async () => {
  const sending = latch();
  const { session } = await start(
    { "/root": [[call("text", {})], () => sending.open() ?? "on its way", echo] },
    { tools: [simpleTool("text", () => sending.pass("DELIVERED"), { background: true })] },
  );
  expect((await session.run("go")).text).toMatch(
    /^on its way\n\n<task-notification task="l\w{8}" status="completed">\nDELIVERED/,
  );
  expect(session.tasks.output(session.tasks.list()[0].id).text).toBe("DELIVERED");
});

test("the host's own kind of task goes on after a restart, with the pause on record", async () => {
  const clock = manualClock();
  const kind = { name: "import", letter: "i", resume: async () => ({ text: "imported" }) };
  const first = await start(() => "", { clock, taskKinds: [kind] });
  const run = ({ signal }) => new Promise((resolve) => signal.addEventListener("abort", () => resolve({ text: "" })));
  const { id } = first.session.tasks.launch({ kind, description: "rows", run });
  await first.session.close({ suspend: true });
  await clock.advance(5000);

  const { session, model } = await start(() => "", { clock, taskKinds: [kind], places: first.places, resume: "last" });
  await session.run();
  expect(session.tasks.get(id)).toMatchObject({
    id: expect.stringMatching(/^i\w{8}$/),
    kind: "import",
    status: "completed",
    paused_ms: 5000,
  });
  expect(model.requests).toEqual([]);
});
