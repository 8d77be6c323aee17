import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call, manualClock } from "../../src/testing/index.ts";
import { count, eventsOf, latch, simpleTool, spawn, start } from "../kit.ts";

const echo = ({ last }) => last;
const send = (target, message, more) => call("send_message", { target, message, ...more });
const update = (id, change) => call("board_update", { id, ...change });
const create = (title, more) => call("board_create", { title, ...more });
const mate = (name, more) => spawn(name, { teammate: true, run_in_background: false, ...more });
const requestIn = (text) => [...text.matchAll(/request_id="(\w+)"/g)].at(-1)[1];
const team = (script, options) => start(script, { team: true, ...options });
const hire = (session, names) =>
  Promise.all(names.map((name) => session.spawn({ name, message: "Stand by.", teammate: true }).wait()));

/** Claims whatever item the last message or result names, does it, and completes it. */
function diligent({ last }) {
  const held = /^#(\d+) .*\(in_progress/.exec(last);
  if (held) return [call("work", { id: Number(held[1]) }), update(Number(held[1]), { status: "completed" })];
  const offered = /(?:^|Next: )#(\d+) .*\(pending/m.exec(last);
  return offered ? [update(Number(offered[1]), { status: "in_progress" })] : "idle";
}

test("a team's tools and parameters exist only with a team", async () => {
  const { session, lastOf } = await start({ "/root": [[spawn("a", { teammate: true })], echo] });
  expect((await session.run("go")).text).toMatch(/no parameter "teammate"/);
  expect(lastOf("/root").tools.filter((name) => name.startsWith("board"))).toEqual([]);
  expect(() => session.spawn({ message: "go", teammate: true })).toThrow(/--team/);
});

test("eight idle teammates cause no request, and come back after a restart with their mail", async () => {
  const clock = manualClock();
  const names = [..."abcdefgh"];
  const script = {
    "/root": [names.map((name) => mate(name, { agent_type: "explorer" })), [send("*", "ALL HANDS")], "end"],
    "*": ["ready", echo],
  };
  const { session, model, places } = await team(script, { clock });
  await session.run("go");
  await clock.advance(3_600_000);
  expect([model.usage.requests, clock.pending]).toEqual([11, 0]);
  await session.close();

  const second = await start(script, { places, resume: "last" });
  expect(new Set(second.session.team.members().map(({ colour }) => colour)).size).toBe(6);
  expect(second.session.tasks.list()[0]).toMatchObject({
    kind: "in_process_teammate",
    id: expect.stringMatching(/^t\w{8}$/),
  });
  await second.session.agent("h").followUp("report");
  expect((await second.session.waitAny()).text).toContain("ALL HANDS");
  expect(second.lastOf("/root/h").tools).toEqual(["send_message", "board_create", "board_update", "board_list"]);
});

test("two agents that keep acknowledging each other are stopped", async () => {
  const thank =
    (other) =>
    ({ last, step }) =>
      step > 0 && /^<task |\n<task /.test(last) ? [send(other, "Thanks!", { trigger_turn: true })] : "ok";
  const { session, model } = await team({ "/root/a": thank("b"), "/root/b": thank("a"), "/root": () => "noted" });
  await hire(session, ["a", "b"]);
  await session.agent("a").followUp("Say thanks.");
  await session.run();
  expect(model.requests.filter(({ last }) => last.includes("--max-chatter"))).toHaveLength(1);
  expect(model.usage.requests).toBeLessThan(100);
});

test("agents that work between their follow-ups are not stopped", async () => {
  const { session, model, lastOf } = await start(
    {
      "/root": ({ step }) =>
        step === 0
          ? [spawn("a")]
          : step < 30
            ? [call("followup_task", { target: "a", message: "next" }), call("wait_agent", {})]
            : "end",
      "*": ({ last }) => (last.includes("<task ") ? [call("work", {})] : "done"),
    },
    { tools: [simpleTool("work", () => "WORKED")] },
  );
  expect((await session.run("go")).text).toBe("end");
  expect(count(lastOf("/root/a").text, "WORKED")).toBe(30);
  expect(model.requests.filter(({ last }) => last.includes("--max-chatter"))).toEqual([]);
});

test("a teammate can reject a shutdown with a reason, and approve the next", async () => {
  const ask = [send("a", "Wrap up.", { kind: "shutdown_request" }), call("wait_agent", { targets: ["a"] })];
  const respond =
    (approve, message) =>
    ({ text }) => [send("/root", message, { kind: "shutdown_response", request_id: requestIn(text), approve })];
  const { session, lastOf, requestsOf } = await team({
    "/root": ({ step, text }) =>
      step === 0
        ? [mate("a")]
        : session.agent("a").status === "running"
          ? [ask[1]]
          : count(text, "Asked /root/a") < 2
            ? ask
            : "end",
    "/root/a": ["ready", respond(false, " "), respond(false, "Tests are still red."), "staying", respond(true, "Bye.")],
  });
  await session.run("go");
  expect(requestsOf("/root/a")[2].last).toContain("needs a reason");
  expect(lastOf("/root").text).toMatch(/approve="false">\nTests are still red[\s\S]*status="shutdown"/);
  expect(session.agent("a").status).toBe("shutdown");
  expect(
    (await eventsOf(session)).filter(({ type, agent }) => type === "tool_finished" && agent === "/root/a").at(-1)
      .failed,
  ).toBeUndefined();
});

test("task_stop ends an idle teammate without asking", async () => {
  const { session } = await team({
    "/root": [[mate("a")], [call("task_stop", { task_id: "a" })], "end"],
    "*": ["ready"],
  });
  await session.run("go");
  expect(session.tasks.list()).toMatchObject([{ path: "/root/a", status: "killed" }]);
});

test("a teammate is read-only until its lead approves its plan, and only the lead can, once", async () => {
  const write = [call("write", { path: "a.txt", content: "x" })];
  const plan = (text) => [send("/root", text, { kind: "plan_request" })];
  const answer = (request_id, approve, message) => send("a", message, { kind: "plan_response", request_id, approve });
  let answered = "";
  const { session, places, lastOf } = await team(
    {
      "/root": ({ step, text }) => {
        if (step === 0) return [spawn("a", { plan_required: true })];
        if (!text.includes("plan_request") || requestIn(text) === answered || session.agent("a").status === "running")
          return "waiting";
        answered = requestIn(text);
        return text.includes("PLAN TWO")
          ? [answer(answered, true, ""), answer(answered, false, "No.")]
          : [answer(answered, false, "Add tests.")];
      },
      "/root/a": [
        write,
        plan("PLAN ONE"),
        ({ last }) => [answer(/request (\w+)/.exec(last)[1], true, "")],
        "sent",
        write,
        plan("PLAN TWO"),
        "sent",
        write,
        "done",
      ],
    },
    { tools: codingTools() },
  );
  await session.run("go");
  const { text } = lastOf("/root/a");
  expect(text).toMatch(
    /read-only[\s\S]*Only \/root can answer[\s\S]*approve="false">\nAdd tests\.[\s\S]*read-only[\s\S]*approve="true"/,
  );
  expect(lastOf("/root").text).toContain("Each is answered once");
  expect(existsSync(join(places.cwd, "a.txt"))).toBe(true);
});

test("the host answers the plans of its own teammates", async () => {
  const { session } = await team({ "*": [[send("/root", "MY PLAN", { kind: "plan_request" })], "sent", echo] });
  const child = session.spawn({ message: "go", planRequired: true });
  await child.wait();
  const [{ id, plan }] = session.team.plans();
  session.team.answerPlan(id, { approve: true, feedback: "Go on." });
  expect([plan, (await child.wait()).text, session.team.plans()]).toEqual([
    "MY PLAN",
    expect.stringContaining("Go on."),
    [],
  ]);
});

test("the board keeps edges both ways, names a cycle, and refuses a blocked item", async () => {
  const { session, requestsOf } = await team({
    "/root": [
      [create("design"), create("build", { blocked_by: [1] }), create("ship"), update("#2", { add_blocks: [3] })],
      [update(3, { add_blocks: [1], owner: "/root" })],
      [update(2, { status: "in_progress" })],
      [call("board_list", {})],
      [update(1, { status: "completed" }), call("board_list", { include_blocked: false })],
      "end",
    ],
  });
  await session.run("go");
  const [cycle, claim, list, filtered] = requestsOf("/root")
    .slice(2)
    .map(({ last }) => last);
  expect(cycle).toContain("#3 blocks #1 blocks #2 blocks #3");
  expect(claim).toMatch(/blocked by #1.*can't be taken/);
  expect(list).toContain("#3 ship (pending, blocked by #2)");
  expect([filtered.includes("#2 build (pending)"), filtered.includes("ship")]).toEqual([true, false]);
  expect(session.team.items()).toMatchObject([
    { blocks: [2], blocked_by: [] },
    { blocks: [3], blocked_by: [1] },
    { blocks: [], blocked_by: [2], owner: undefined },
  ]);
});

test("of two racing claims one wins", async () => {
  const both = latch();
  const { session } = await team({ "*": [() => both.pass([update(1, { status: "in_progress" })]), echo] });
  session.team.createItem({ title: "prize" });
  const results = hire(session, ["a", "b"]);
  both.open();
  expect((await results).map(({ text }) => text)).toEqual([
    "#1 prize (in_progress, owner /root/a)",
    expect.stringContaining("belongs to /root/a"),
  ]);
});

test("an owner is mailed its item, and woken once it can start", async () => {
  const { session, requestsOf } = await team({ "*": ["ready", echo] });
  await hire(session, ["a"]);
  session.team.createItem({ title: "first", owner: "/root/a" });
  expect((await session.agent("a").wait()).text).toMatch(/yours, and can start[\s\S]*#1 first/);
  session.team.createItem({ title: "second", description: "DETAILS", owner: "a", blockedBy: [1] });
  expect(session.agent("a").status).toBe("completed");
  session.team.updateItem(1, { status: "completed" });
  await session.run();
  expect(requestsOf("/root/a")[2].last).toMatch(/will be told[\s\S]*can start[\s\S]*DETAILS/);
});

test("an item that nobody wants wakes each idle teammate once", async () => {
  const { session, model } = await team(() => "not for me");
  await hire(session, ["a", "b", "c"]);
  session.team.createItem({ title: "chore" });
  await session.run();
  expect(model.usage.requests).toBe(6);
});

test("a dead owner's item is released, and an idle teammate takes it", async () => {
  const done = [];
  const { session } = await team(
    (request) =>
      request.agent === "/root/a" && request.last.includes("in_progress")
        ? { error: { status: 400 } }
        : diligent(request),
    { tools: [simpleTool("work", (_, { agent }) => done.push(agent))] },
  );
  await hire(session, ["a", "b"]);
  session.team.createItem({ title: "job" });
  await session.run();
  expect([session.agent("a").status, done, session.team.items()[0].status]).toEqual([
    "errored",
    ["/root/b"],
    "completed",
  ]);
});

test("ten teammates drain a board with dependencies, each item once and in order", async () => {
  const done = [];
  const { session } = await team(diligent, {
    tools: [simpleTool("work", ({ id }) => void done.push(id))],
    maxSteps: 20,
    modelOptions: { record: false },
  });
  await hire(session, [..."abcdefghij"]);
  for (let id = 1; id <= 300; id++)
    session.team.createItem({ title: "job", blockedBy: id > 1 ? [Math.floor(id / 2)] : [] });
  await session.run();
  expect(done.toSorted((a, b) => a - b)).toEqual(Array.from({ length: 300 }, (_, index) => index + 1));
  expect(done.filter((id, index) => done.indexOf(Math.floor(id / 2)) > index)).toEqual([]);
});

test("the host learns whether a teammate agreed to shut down, and why not", async () => {
  const respond =
    (approve, message) =>
    ({ text }) => [send("/root", message, { kind: "shutdown_response", request_id: requestIn(text), approve })];
  const { session } = await team({ "*": ["ready", "hm", respond(false, "Busy."), "staying", respond(true, "Bye.")] });
  await hire(session, ["a"]);
  expect(await session.team.requestShutdown("a")).toEqual({ approved: false });
  expect(await session.team.requestShutdown("a")).toEqual({ approved: false, reason: "Busy." });
  expect(await session.team.requestShutdown("a")).toEqual({ approved: true, reason: "Bye." });
  expect(session.agent("a").status).toBe("shutdown");
});

test("a stopped teammate's plan is withdrawn", async () => {
  const { session } = await team({ "*": [[send("/root", "MY PLAN", { kind: "plan_request" })], "sent"] });
  const child = session.spawn({ message: "go", planRequired: true });
  await child.wait();
  const [{ id }] = session.team.plans();
  await child.stop();
  expect(() => session.team.answerPlan(id, { approve: true })).toThrow("no open plan request");
  expect(child.status).toBe("shutdown");
});

test("an item that is given up is pending again, and a long title is kept whole", async () => {
  const title = `${"long ".repeat(50)}END`;
  const { session } = await team({
    "/root": [[create(title), update(1, { status: "in_progress" })], [update(1, { owner: "" })], echo],
  });
  expect((await session.run("go")).text).toContain(`(pending)\n${title}`);
  expect(() => session.team.updateItem(1, { status: "done" })).toThrow("Choose from: pending");
});

test("an item that is opened again goes back to its owner, or to the team if that has shut down", async () => {
  const done = [];
  const { session } = await team(diligent, { tools: [simpleTool("work", (_, { agent }) => done.push(agent))] });
  await hire(session, ["a", "b"]);
  session.team.createItem({ title: "job" });
  await session.run();
  session.team.updateItem(1, { status: "pending" });
  await session.run();
  await session.agent("a").stop();
  session.team.updateItem(1, { status: "pending" });
  await session.run();
  expect(done).toEqual(["/root/a", "/root/a", "/root/b"]);
});
