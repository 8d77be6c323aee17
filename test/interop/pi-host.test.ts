import { spawnSync, spawn as startProcess } from "node:child_process";
import { EventEmitter, on, once } from "node:events";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { latch, spawn } from "../kit.ts";
import { PACKAGE, resultsIn, stage } from "./hosts.ts";

/** Pi with a UI, which its RPC mode hands to us. */
function startPi({ cwd, env }, ...args) {
  const pi = startProcess("pi", ["--mode", "rpc", "-e", PACKAGE, ...args], { cwd, env, stdio: ["pipe", "pipe", 2] });
  const exited = once(pi, "exit");
  const quit = (signal) => pi.kill(signal) && exited;
  const events = [];
  const news = new EventEmitter();
  createInterface({ input: pi.stdout }).on("line", (line) =>
    news.emit("event", events[events.push(JSON.parse(line)) - 1]),
  );
  onTestFinished(async () => {
    await quit();
    expect(events.filter(({ type }) => type === "extension_error")).toEqual([]);
  });
  const next = async (fits) => {
    for await (const [event] of on(news, "event")) if (fits(event)) return event;
  };
  const send = (command) => pi.stdin.write(`${JSON.stringify(command)}\n`);
  const ask = (command) => send(command) && next(({ type, command: to }) => type === "response" && to === command.type);
  const settled = () => next(({ type }) => type === "agent_settled");
  const prompt = (message) => send({ type: "prompt", message }) && settled();
  return { events, next, send, ask, settled, prompt, quit };
}

const wait = call("wait_agent");
const joined = ({ text }) => `Joined: ${resultsIn(text).join(", ")}`;
const IN_ORDER = "Joined: result of fast, result of third, result of slow";

test("Covey's description of Pi's API fits Pi's own types", () => {
  const tsc = spawnSync(join(PACKAGE, "node_modules/.bin/tsc"), ["-p", import.meta.dirname], { encoding: "utf8" });
  expect([tsc.stdout, tsc.status]).toEqual(["", 0]);
});

test("after pi install, the root waits for three results and joins them as they arrived", async () => {
  const slow = latch();
  const { run, requestsOf } = await stage({
    "/root": [[spawn("slow"), spawn("fast"), wait], [spawn("third"), wait], () => slow.open() ?? [wait], joined],
    "/root/slow": () => slow.pass("result of slow"),
    "*": ({ agent }) => `result of ${agent.slice(6)}`,
  });
  await run("pi", "install", PACKAGE);
  expect((await run("pi", "--model", "mock/other", "-p", "Go")).trim()).toBe(IN_ORDER);
  const [child] = requestsOf("/root/fast");
  expect([child.model, child.headers.authorization]).toEqual(["other", "Bearer dummy"]);
});

test("an idle root is woken by each result, and Pi shows the tree and counts its usage", async () => {
  const gates = { fast: latch(), third: latch(), slow: latch() };
  const world = await stage({
    "/root": [[spawn("slow"), spawn("fast")], "Started.", [spawn("third")], "One.", "Two.", joined],
    "*": ({ agent }) => gates[agent.slice(6)].pass(`result of ${agent.slice(6)}`),
  });
  const pi = startPi(world);
  const widget = pi.next(({ widgetLines }) => widgetLines?.length === 3);
  await pi.prompt("Go");
  expect((await widget).widgetLines.join("\n")).toMatch(/2 of 2 agents at work.*\n {2}slow .*\n {2}fast /);
  for (const gate of Object.values(gates)) await Promise.all([pi.settled(), gate.open()]);
  expect((await pi.ask({ type: "get_last_assistant_text" })).data.text).toBe(IN_ORDER);
  const { tokens } = (await pi.ask({ type: "get_session_stats" })).data;
  expect(tokens.total).toBe(world.server.usage.input_tokens + world.server.usage.output_tokens);
});

test("pi -p stays until a child that it didn't wait for has reported", async () => {
  const gate = latch();
  const { run, cwd, requestsOf } = await stage({
    "/root": [[spawn("reader")], () => gate.open() ?? "Started.", joined],
    "*": [
      { reasoning: "Let me look.", calls: [call("read", { path: "note.txt" })] },
      ({ last }) => gate.pass({ text: `result of ${/teal/.exec(last)}`, delayMs: 300 }),
    ],
  });
  writeFileSync(join(cwd, "note.txt"), "teal");
  expect((await run("pi", "-e", PACKAGE, "-p", "Go")).trim()).toBe("Joined: result of teal");
  expect(requestsOf("/root/reader")[1].body).toContain("Let me look.");
});

test("children follow a change of Pi's model, and their approvals use its dialogs", async () => {
  const world = await stage({
    "/root": [[spawn("writer", { run_in_background: false })], "Done."],
    "*": [[call("write", { path: "new.txt", content: "text" })], "Wrote it."],
  });
  const pi = startPi({ ...world, env: { ...world.env, COVEY_PERMISSIONS: "ask" } });
  await pi.ask({ type: "set_model", provider: "mock", modelId: "other" });
  const done = pi.prompt("Go");
  const dialog = await pi.next(({ method }) => method === "select");
  expect(dialog.title).toContain("/root/writer asks to use write");
  pi.send({ type: "extension_ui_response", id: dialog.id, value: "Allow once" });
  await done;
  expect(existsSync(join(world.cwd, "new.txt"))).toBe(true);
  expect(world.requestsOf("/root/writer")[0].model).toBe("other");
});

test("after an aborted wait, the result comes once, with the next prompt", async () => {
  const gate = latch();
  const world = await stage({
    "/root": (request) => (request.step === 0 ? [spawn("slow"), wait] : joined(request)),
    "*": () => gate.pass("result of slow"),
  });
  const pi = startPi(world);
  const first = pi.prompt("Go");
  await gate.reached;
  await Promise.all([pi.ask({ type: "abort" }), first]);
  await Promise.all([pi.next(({ widgetLines }) => widgetLines?.[0].includes("0 of 1")), gate.open()]);
  await pi.prompt("And now?");
  expect((await pi.ask({ type: "get_last_assistant_text" })).data.text).toBe("Joined: result of slow");
});

test("a steer that an abort overtakes is neither lost nor shown twice", async () => {
  const idle = latch();
  const moves = [[spawn("fast")], () => idle.pass([call("list_agents")])];
  const child = async () => (await idle.reached) ?? "result of fast";
  const world = await stage({ "/root": [...moves, joined], "*": child });
  const aborter = join(world.cwd, "aborter.js");
  const abortOnce = 'pi.on("turn_end", (_, context) => { if (++steps === 2) context.abort(); })';
  writeFileSync(aborter, `let steps = 0; export default (pi) => { ${abortOnce} };`);
  const pi = startPi(world, "-e", aborter);
  pi.next(({ widgetLines }) => widgetLines?.[0].includes("0 of 1")).then(idle.open);
  expect((await pi.prompt("Go")).aborted).toBe(true);
  await pi.prompt("And now?");
  expect((await pi.ask({ type: "get_last_assistant_text" })).data.text).toBe("Joined: result of fast");
});

test("resuming a killed Pi's session brings its tree back, and repeats no result", async () => {
  let attempts = 0;
  const world = await stage({
    "/root": [[spawn("slow"), spawn("fast"), wait], "Waiting.", joined],
    "/root/slow": () => (attempts++ === 0 ? { hang: true } : "result of slow"),
    "/root/fast": ["result of fast"],
  });
  const first = startPi(world, "--session-id", "kept");
  await first.prompt("Go");
  await first.quit("SIGKILL");

  const second = startPi(world, "--session-id", "kept");
  await second.settled();
  const { text } = (await second.ask({ type: "get_last_assistant_text" })).data;
  expect(text).toBe("Joined: result of fast, result of slow");
  const [session] = readdirSync(join(world.home, "sessions"));
  expect(await world.run("node", join(PACKAGE, "bin/covey.js"), "show", session, "/root")).toContain("spawn_agent");
});

test("a spent budget is told of once a prompt, with the way on", async () => {
  const { cwd, env } = await stage({ "/root": [[spawn("a"), wait], [wait], [wait], "Gave up"], "*": ["Done"] });
  const pi = startPi({ cwd, env: { ...env, COVEY_BUDGET: "1000" } });
  await pi.prompt("Go");
  const notices = pi.events.filter(({ method }) => method === "notify").map(({ message }) => message);
  expect(notices).toEqual([expect.stringMatching(/Suspended.*COVEY_BUDGET/)]);
});

test("a provider's refusal reaches the root as the child's error", async () => {
  const { run } = await stage({
    "/root": [[spawn("child", { run_in_background: false })], ({ last }) => last],
    "*": () => ({ error: { status: 400, message: "Not like that." } }),
  });
  expect(await run("pi", "-e", PACKAGE, "-p", "Go")).toMatch(/status="errored".*rejected the request.*Not like that/s);
});
