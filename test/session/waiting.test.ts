import { expect, test } from "vitest";
import { call, manualClock } from "../../src/testing/index.ts";
import { count, latch, next, simpleTool, spawn, start } from "../kit.ts";

const wait = (input = {}) => [call("wait_agent", input)];
const started = (tool) => (event) => event.type === "tool_started" && event.tool === tool;
const never = () => new Promise(() => {});
const MINUTE = 60_000;

test("a child that takes 30 minutes costs its waiting parent no request", async () => {
  const clock = manualClock();
  const work = latch();
  const { session, requestsOf } = await start(
    { "/root": [[spawn("slow")], wait({ targets: ["slow"] }), "end"], "*": [[call("work", {})], "done"] },
    { clock, tools: [simpleTool("work", work.pass, { timeoutMs: 60 * MINUTE })] },
  );
  const run = session.run("go");
  await work.reached;
  await clock.advance(30 * MINUTE);
  expect([requestsOf("/root").length, clock.pending]).toEqual([2, 1]);
  work.open();
  expect((await run).text).toBe("end");
  expect(requestsOf("/root")).toHaveLength(3);
});

test("a wait that times out reports the child's tool and last activity, and leaves it running", async () => {
  const clock = manualClock();
  const work = latch();
  const { session, requestsOf } = await start(
    {
      "/root": [[spawn("slow")], wait({ targets: ["slow"], timeout_ms: MINUTE }), "later", "end"],
      "*": [[call("work", { path: "big.log" })], "done"],
    },
    { clock, tools: [simpleTool("work", work.pass)] },
  );
  const run = session.run("go");
  await Promise.all([next(session, started("work")), next(session, started("wait_agent"))]);
  await clock.advance(MINUTE);
  await expect
    .poll(() => requestsOf("/root")[2]?.last)
    .toMatch(/Timed out[\s\S]*running, work big.log, last active 60 s ago/);
  work.open();
  expect((await run).text).toBe("later\n\nend");
});

test("a tool that never returns and ignores its signal times out, and so does a silent stream", async () => {
  const { session, requestsOf } = await start(
    { "/root": [[call("stuck", {})], { hang: true }] },
    { tools: [simpleTool("stuck", never)], toolTimeout: 0.02, streamTimeout: 0.5, retries: 0 },
  );
  expect(await session.run("go")).toMatchObject({ status: "errored", error: expect.stringMatching(/silent|nothing/i) });
  expect(requestsOf("/root")[1].last).toContain("Timed out");
});

test("with two slots, parents that wait for children three deep never deadlock", async () => {
  let [working, peak] = [0, 0];
  const pair = latch();
  const { session } = await start(
    async ({ agent, step }) => {
      if (agent !== "/root") peak = Math.max(peak, ++working);
      if (working === 2) pair.open();
      if (agent !== "/root") await pair.pass();
      await new Promise(setImmediate);
      if (agent !== "/root") working--;
      if (agent.split("/").length === 5 || step === 2) return "done";
      return step === 0
        ? [spawn("a"), spawn("b"), spawn("c", { run_in_background: false })]
        : wait({ targets: ["a", "b"] });
    },
    { maxRunning: 2 },
  );
  await session.run("go");
  expect(session.agents().map(({ status }) => status)).toEqual(Array(40).fill("completed"));
  expect(peak).toBe(2);
});

test("two agents that wait for each other are told so, as is one that waits for its parent", async () => {
  const echo = ({ last }) => last;
  const { session } = await start({
    "/root": [[spawn("a"), spawn("b"), spawn("c")], wait({ targets: ["a", "b", "c"] }), "end"],
    "/root/a": [wait({ targets: ["/root/b"] }), echo],
    "/root/b": [wait({ targets: ["/root/a"] }), echo],
    "/root/c": [wait({ targets: [".."] }), echo],
  });
  await session.run("go");
  const texts = await Promise.all(["a", "b", "c"].map(async (name) => (await session.agent(name).wait()).text));
  const [a, b, c] = texts.map((text) => text.startsWith("Deadlock"));
  // Of the pair, only the one that waits second is refused.
  expect([a !== b, c]).toEqual([true, true]);
});

test("a wait is refused when a cycle closes after it began", async () => {
  const slow = latch();
  const { session } = await start({
    "/root/p": [[spawn("a")], { hang: true }, "answered"],
    "/root/p/a": [() => slow.reached.then(() => wait({ targets: ["/root/p", "/root/slow"] })), ({ last }) => last],
    "/root/slow": [() => slow.pass("done")],
  });
  const parent = session.spawn({ name: "p", message: "go" });
  await expect.poll(() => parent.usage.requests === 1 && parent.activity).toBe("thinking");
  await parent.interrupt();
  session.spawn({ name: "slow", message: "go" });
  await next(session, started("wait_agent"));
  parent.followUp("again");
  expect((await session.agent("/root/p/a").wait()).text).toMatch(/^Deadlock/);
});

test("a second wait that is left with only an ancestor is refused", async () => {
  const { session, lastOf } = await start({
    "/root": [[spawn("a")], "end"],
    "/root/a": [[spawn("c"), call("followup_task", { target: "/root", message: "hi" }), ...wait(), ...wait()], "done"],
    "*": ["done"],
  });
  await session.run("go");
  expect(lastOf("/root/a").text).toMatch(/<task-notification[\s\S]*Deadlock/);
});

test("spawns past the depth limit, or with a full pool that rejects, are refused", async () => {
  const { session, lastOf } = await start(
    { "/root": [[spawn("a"), spawn("b")], "end"], "/root/a": [[spawn("deep")], "done"] },
    { maxDepth: 1, maxRunning: 1, whenFull: "reject" },
  );
  await session.run("go");
  expect(lastOf("/root").text).toContain("--max-running");
  expect(lastOf("/root/a").text).toContain("--max-depth");
});

test("a depth of zero removes the collaboration tools", async () => {
  const { session, lastOf } = await start(() => "alone", { maxDepth: 0 });
  await session.run("go");
  expect(lastOf("/root").tools).toEqual([]);
});

test("a prompt ends the root's wait, and joins its run", async () => {
  const slow = latch();
  const { session, requestsOf } = await start({
    "/root": [[spawn("slow")], wait(), () => slow.open() ?? "steered", "end"],
    "*": [() => slow.pass("done")],
  });
  const first = session.run("go");
  await next(session, started("wait_agent"));
  expect(await session.run("change of plan")).toEqual(await first);
  expect(requestsOf("/root")[2].last).toMatch(/steered[\s\S]*change of plan/);
});

test("an interrupt cancels a foreground child and spares a background one, and a stop ends both", async () => {
  const { session, model } = await start({
    "/root": [[spawn("back"), spawn("front", { run_in_background: false })]],
    "/root/back": [[spawn("deep")], { hang: true }],
    "*": [{ text: "so far", hang: true }],
  });
  const run = session.run("go");
  await expect.poll(() => model.requests.length).toBe(5);
  const statuses = () => Object.fromEntries(session.agents().map(({ path, status }) => [path, status]));
  await session.agent("/root").interrupt();
  expect(statuses()).toEqual({
    "/root": "interrupted",
    "/root/back": "running",
    "/root/front": "interrupted",
    "/root/back/deep": "running",
  });
  await session.stop();
  await run;
  expect(new Set(Object.values(statuses()))).toEqual(new Set(["shutdown"]));
  expect(await session.agent("/root/back/deep").wait()).toMatchObject({
    stop_reason: "stopped",
    partial: true,
    text: "so far",
  });
  expect(model.requests).toHaveLength(5);
});

test("interrupt_agent keeps finished results, answers the open calls, and can be repeated", async () => {
  const stuck = latch();
  const interrupt = [call("interrupt_agent", { target: "a" })];
  const { session, lastOf } = await start(
    {
      "/root": [
        [spawn("a")],
        () => stuck.reached.then(() => interrupt),
        interrupt,
        [call("followup_task", { target: "a", message: "on" })],
        wait(),
        "end",
      ],
      "/root/a": [[call("quick", {}), call("stuck", {}), call("quick", {})], "resumed"],
    },
    { tools: [simpleTool("quick", () => "QUICK"), simpleTool("stuck", stuck.pass)] },
  );
  await session.run("go");
  expect(lastOf("/root/a").last).toMatch(/QUICK\nInterrupted\. It may have partly run\.\nInterrupted before it ran\./);
  expect([count(lastOf("/root").text, 'status="interrupted"'), count(lastOf("/root").text, "resumed")]).toEqual([1, 1]);
});

test("an agent can stop or interrupt only what is below it", async () => {
  const { session } = await start({
    "*": [
      [call("task_stop", { task_id: "/root/other" }), call("interrupt_agent", { target: "/root" })],
      ({ last }) => last,
    ],
    "/root/other": [{ hang: true }],
  });
  const other = session.spawn({ name: "other", message: "go" });
  expect(count((await session.spawn({ message: "go" }).wait()).text, "is not below you")).toBe(2);
  expect(other.status).toBe("running");
});

test("a foreground child moves to the background on request, without restarting", async () => {
  const slow = latch();
  const { session, requestsOf } = await start({
    "/root": [[spawn("slow", { run_in_background: false })], () => slow.open() ?? "moved", "end"],
    "*": [() => slow.pass("done")],
  });
  const run = session.run("go");
  await slow.reached;
  session.background();
  await run;
  expect(requestsOf("/root")[1].last).toContain("now in the background");
  expect([requestsOf("/root/slow").length, count(requestsOf("/root")[2].text, "<task-notification")]).toEqual([1, 1]);
});
