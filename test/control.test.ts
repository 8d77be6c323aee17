/** Steering a session from outside its process: the channel, the commands and the dashboard's server. */
import { once } from "node:events";
import { existsSync, statSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { createConnection, createServer } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { codingTools, connect, createClient, listen, Refusal, readTranscript } from "../src/index.ts";
import { call } from "../src/testing/index.ts";
import { covey, serve } from "./cli/covey.ts";
import { latch, next, scratch, simpleTool, spawn, start } from "./kit.ts";

const echo = ({ last }) => last;

test("another process follows a session and steers it, past a stale socket and under a long path", async () => {
  const places = scratch();
  places.home = join(places.home, "long".repeat(30));
  const { session } = await start({ "/root": [{ text: "one\u2028two", chunks: 2 }, echo] }, { places });
  const socket = join(session.folder.path, "control.sock");
  writeFileSync(socket, "");
  await expect(connect("last", places)).rejects.toThrow(/takes no commands/);
  const channel = listen(session);
  expect(statSync(socket).isSocket()).toBe(true);
  expect(statSync(session.folder.path).mode & 0o077).toBe(0);

  using attached = await connect("last", places);
  const heard = [];
  attached.subscribe((event) => heard.push(event.type === "delta" ? event.text : `<${event.type}>`));
  const answered = next(attached, ({ type }) => type === "agent_result");
  await attached.command("followUp", { path: "/root", text: "Count" });
  await answered;
  expect(heard.join("")).toContain("<requested>one\u2028two<replied>");
  await expect(attached.command("followUp", { path: "nobody", text: "hi" })).rejects.toThrow(/no agent "nobody"/);
  await expect(attached.command("followUp", { path: "/root", text: " " })).rejects.toThrow(/empty/);

  await session.run("Again");
  await session.close();
  await channel[Symbol.asyncDispose]();
  await attached.closed;
  expect(attached.state.seq).toBe(session.state.seq);
  expect(existsSync(socket)).toBe(false);
  await expect(attached.command("stop", {})).rejects.toThrow(/ended/);
  await expect(connect("last", places)).rejects.toThrow(/not running/);
});

test.each(["in process", "over the socket"])(
  "a client %s has the same commands, results and refusals",
  async (where) => {
    const { session, places } = await start(() => "Hello.");
    await using _channel = listen(session);
    using attached = await connect("last", places);
    const client = where === "in process" ? createClient(session) : attached;

    expect(await client.command("setBudget", { budget: "500k" })).toBeUndefined();
    expect(client.state.opened.budget.tokens).toBe(500_000);
    expect(await client.command("run", { prompt: "Greet" })).toMatchObject({ text: "Hello.", session: session.id });
    expect(client.state.seq).toBe(session.state.seq);
    for (const [name, params, message] of [
      ["constructor", {}, 'no command "constructor"'],
      ["followUp", { path: "/root", text: 5 }, /expected string.*text/s],
      ["stop", { pth: "/root/a" }, "pth"],
      ["stopTask", { id: "b1" }, "b1"],
    ]) {
      const error = await client.command(name, params).catch((error) => error);
      expect(error).toBeInstanceOf(Refusal);
      expect(error.message).toMatch(message);
    }
  },
);

test("a session stops listening while a client waits for its run, and the run goes on", async () => {
  const gate = latch();
  const { session, places } = await start(() => gate.pass("Done."));
  const channel = listen(session);
  using attached = await connect("last", places);
  const refused = expect(attached.command("run", { prompt: "Go" })).rejects.toThrow(/before it answered/);
  await gate.reached;
  await channel[Symbol.asyncDispose]();
  await refused;
  gate.open();
  expect((await session.run()).text).toBe("Done.");
});

test("a session that is open in version 0.1.0 is refused in plain words", async () => {
  const { session, places } = await start(() => "");
  // That version greets so, and answers no JSON-RPC.
  await using _old = createServer((socket) => socket.resume().write('{"type":"committed","seq":1}\n')).listen(
    join(session.folder.path, "control.sock"),
  );
  await expect(connect("last", places)).rejects.toThrow(/open in another version of Covey/);
});

test.each(["{", '{"id":1,"command":{"type":"stop"}}'])("the line %s ends only its own connection", async (line) => {
  const { session, places } = await start(() => "Hello.");
  await using _channel = listen(session);
  using attached = await connect("last", places);
  const socket = createConnection(join(session.folder.path, "control.sock"));
  socket.write(`${line}\n`);
  expect(await text(socket)).toBe("");
  expect(await attached.command("run", { prompt: "Greet" })).toMatchObject({ text: "Hello." });
});

test("a run with no approver asks whoever has registered as one, and denies once they have stayed away", async () => {
  const write = (path) => [call("write", { path, content: "x" })];
  const script = { "/root": [write("a"), write("b"), write("c"), echo] };
  const { session, places, requestsOf } = await start(script, { tools: codingTools(), permissions: "ask" });
  await using _channel = listen(session, 0);
  using _sender = await connect("last", places);
  const attached = await connect("last", places);
  await attached.registerApprover();
  const question = () => next(attached, ({ type }) => type === "approval_requested");
  const first = question();
  const run = session.run("Go");
  const { id } = await first;
  await Promise.all([question(), attached.command("decide", { id, decision: { verdict: "once" } })]);
  attached[Symbol.dispose]();
  expect((await run).text).toMatch(/nobody to ask.*--allow/);
  expect(requestsOf("/root")[2].last).toContain("nobody is left to ask");
  expect(existsSync(join(places.cwd, "a"))).toBe(true);
});

test("a sandboxed command can't see the socket", async () => {
  const look = () => [call("bash", { command: `test -e ${socket} && echo seen || echo hidden` })];
  const { session } = await start({ "/root": [look, echo] }, { tools: codingTools() });
  const socket = join(session.folder.path, "control.sock");
  await using _channel = listen(session);
  expect(existsSync(socket)).toBe(true);
  expect((await session.run("Look")).text).toMatch(/^hidden/);
});

test("a transcript pairs calls with results, and its pages add up to the whole", async () => {
  const steps = [[call("ping"), call("ping")], [spawn("a", { run_in_background: false })], "Done."];
  const { session } = await start({ "/root": steps, "*": ["From a."] }, { tools: [simpleTool("ping", () => "pong")] });
  const { journal, subscribe } = createClient(session);
  const live = readTranscript(journal, "/root");
  subscribe((event) => live.apply(event));
  await session.run("Go");
  expect(live.entries.slice(0, 3)).toMatchObject([
    { kind: "prompt", text: "Go" },
    ...Array(2).fill({ kind: "call", tool: "ping", output: { text: "pong", failed: false } }),
  ]);
  expect(JSON.stringify(live.entries[3])).toContain("From a.");
  expect(live.entries.at(-1)).toMatchObject({ kind: "result", stop_reason: "done" });

  const keys = [];
  for (let until: number | undefined; keys.length < live.entries.length; ) {
    const { entries } = readTranscript(journal, "/root", { until, keep: 1 });
    keys.unshift(...entries.map(({ key }) => key));
    until = entries[0].seq - 1;
  }
  expect(keys).toEqual(live.entries.map(({ key }) => key));
});

test("covey send and covey stop act on a run in another terminal", async () => {
  const [working, steered] = [latch(), latch()];
  const { cli } = await serve({
    "/root": [[spawn("a", { run_in_background: false })]],
    "/root/a": [() => working.pass("First answer."), ({ last }) => steered.pass(last)],
  });
  const run = cli("run", "Go");
  await working.reached;
  expect(await cli("send", "last", "a", "Hurry up")).toMatchObject({ code: 0, stdout: "Sent to /root/a.\n" });
  working.open();
  await steered.reached;
  expect(await cli("stop", "last")).toMatchObject({ code: 0, stdout: expect.stringContaining("Stopped session") });
  expect((await run).code).not.toBe(0);
  steered.open();
  expect((await cli("show", "last", "a")).stdout).toMatch(/Hurry up.*ended: stopped/s);
});

test("covey run with no terminal says where its question waits, and exits without waiting out an absence", async () => {
  const gate = latch();
  const { cli, places } = await serve({
    "/root": [() => gate.pass([call("write", { path: "a", content: "x" })]), echo],
  });
  const run = cli("run", "--permissions", "ask", "Go");
  await gate.reached;
  const attached = await connect("last", places);
  await attached.registerApprover();
  const question = next(attached, ({ type }) => type === "approval_requested");
  gate.open();
  const { id } = await question;
  attached[Symbol.dispose]();
  using back = await connect("last", places);
  await back.command("decide", { id, decision: { verdict: "once" } });
  expect(await run).toMatchObject({ code: 0, stderr: expect.stringMatching(/asks to use write: .*covey attach/) });
  expect(existsSync(join(places.cwd, "a"))).toBe(true);
});

test("covey ui answers only with its token, as loopback, and to its own page", async () => {
  const { session, places } = await start(() => "Hello.");
  await session.run("Greet");
  const { child } = covey(places, ["ui"]);
  const [printed] = await once(child.stdout, "data");
  const url = printed.trim();
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/[\w-]{24}\/$/);
  const ask = async (path, { body, ...options } = {}) => {
    const [response] = await once(request(new URL(path, url), options).end(body), "response");
    return `${response.statusCode} ${await text(response)}`;
  };
  expect(await ask("sessions/?limit=5")).toMatch(/^200 .*Greet/);
  await session.run("Again");
  expect(await ask("sessions/?limit=5")).toContain('"requests":2');
  expect(await ask("/sessions/?limit=5")).toMatch(/^403 Open the whole address/);
  expect(await ask("", { headers: { host: "example.test" } })).toMatch(/^403 /);
  expect(await ask("", { headers: { origin: "http://127.0.0.1:1" } })).toMatch(/^403 /);
  expect(await ask("sessions/nope/stream?from=0")).toContain("There is no session");

  const post = (body) => ask(`sessions/${session.id}/commands`, { method: "POST", body });
  await using _channel = listen(session);
  expect(await post("{")).toBe("400 A command must be JSON.");
  expect(await post('{"type":"dance"}')).toMatch(/^400 The session knows no command/);
  expect(await post('{"type":"followUp","path":"/root","text":5}')).toMatch(/^400 /);
  expect(await post('{"type":"followUp","path":"/root","text":"Hi"}')).toBe("200 {}");
});
