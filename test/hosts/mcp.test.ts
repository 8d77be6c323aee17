import { spawn as startProcess } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { byAgent, call, startModelServer } from "../../src/testing/index.ts";
import { latch, scratch } from "../kit.ts";

const COVEY = join(import.meta.dirname, "../../src/cli/main.ts");

async function argsFor(agents, flags = []) {
  const server = await startModelServer(byAgent(agents));
  onTestFinished(() => server[Symbol.asyncDispose]());
  return [COVEY, "mcp", "--model", "compatible/m", "--base-url", server.url, ...flags];
}

async function connect(agents, { places = scratch(), flags, answer, mode = "legacy" } = {}) {
  const capabilities = answer ? { elicitation: {} } : {};
  const client = new Client({ name: "test", version: "1" }, { capabilities, versionNegotiation: { mode } });
  if (answer) client.setRequestHandler("elicitation/create", ({ params }) => answer(params));
  const { cwd, env } = places;
  const args = await argsFor(agents, flags);
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd, env, stderr: "ignore" }));
  onTestFinished(() => client.close());
  const use = async (name, input = {}, options) =>
    (await client.callTool({ name, arguments: input }, options)).content[0].text;
  return { client, use, places };
}

test("results wait for wait_agent, which sends progress, and a cancelled wait loses nothing", async () => {
  const gate = latch();
  const { client, use } = await connect({ "*": () => gate.pass("Found it") });
  const names = (await client.listTools()).tools.map(({ name }) => name);
  expect(names).toEqual(expect.arrayContaining(["spawn_agent", "wait_agent", "task_list", "run_workflow"]));
  expect(names).not.toContain("bash");
  expect(await use("spawn_agent", { message: "Look" })).toContain("Results come only through wait_agent");
  expect(await use("wait_agent", { timeout_ms: 1 })).toMatch(/^Timed out.*Call wait_agent again/s);
  expect(await use("wait_agent", { timeout_ms: "soon" })).toContain("timeout_ms");

  const cancel = new AbortController();
  const onprogress = ({ message }) => cancel.abort(message);
  await expect(use("wait_agent", {}, { signal: cancel.signal, onprogress })).rejects.toThrow("1 agent at work");
  gate.open();
  expect(await use("wait_agent")).toContain("Found it");
  expect(await use("wait_agent")).toContain("Nothing to wait for");
});

/** A host that reads and writes the lines itself. */
async function byHand(agents, { cwd, env } = scratch()) {
  const covey = startProcess(process.execPath, await argsFor(agents), { cwd, env });
  onTestFinished(() => void covey.kill());
  const lines = createInterface({ input: covey.stdout })[Symbol.asyncIterator]();
  const send = (message) => covey.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const read = async () => JSON.parse((await lines.next()).value);
  const ask = async (id, method, params) => {
    send({ id, method, params });
    return JSON.stringify((await read()).result);
  };
  const clientInfo = { name: "test", version: "1" };
  await ask(1, "initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
  await ask(2, "tools/call", { name: "spawn_agent", arguments: { message: "Look" } });
  return { covey, lines, send, read, ask };
}

test("a cancellation that crosses the answer loses nothing, and stdout has only protocol", async () => {
  const { covey, lines, send, read, ask } = await byHand({ "*": ["Found it"] });
  expect(await ask(3, "tools/call", { name: "wait_agent" })).toContain("Found it");
  send({ method: "notifications/cancelled", params: { requestId: 3 } });
  send({ id: (await read()).id, result: {} });
  expect(await ask(4, "tools/call", { name: "wait_agent" })).toContain("Found it");
  expect((await read()).method).toBe("ping");
  covey.stdin.end();
  expect(await once(covey, "exit")).toEqual([0, null]);
  expect((await lines.next()).done).toBe(true);
});

test("once the host has replied to the ping after a result, a killed server doesn't repeat it", async () => {
  const places = scratch();
  const { covey, send, read, ask } = await byHand({ "*": ["Found it"] }, places);
  expect(await ask(3, "tools/call", { name: "wait_agent" })).toContain("Found it");
  send({ id: (await read()).id, result: {} });
  // An answer waits for the commit of all before it.
  await ask(4, "tools/call", { name: "list_agents" });
  covey.kill("SIGKILL");
  await once(covey, "exit");
  const { use } = await connect({}, { places, flags: ["--resume", "last"] });
  expect(await use("wait_agent")).toContain("Nothing to wait for");
});

test("a later server goes on with the session, and repeats no result", async () => {
  const first = await connect({ "/root/slow": [{ hang: true }], "*": ["Fast is done"] });
  await first.use("spawn_agent", { task_name: "slow", message: "Look" });
  await first.use("spawn_agent", { message: "Look" });
  expect(await first.use("wait_agent")).toContain("Fast is done");
  await first.client.close();
  const { use } = await connect({ "*": ["Slow is done"] }, { places: first.places, flags: ["--resume", "last"] });
  expect(await use("wait_agent")).toContain("Slow is done");
  expect(await use("wait_agent")).toContain("Nothing to wait for");
});

test("a foreground spawn moves to the background, and an exact fork is refused with the digest as the advice", async () => {
  const gate = latch();
  const { client, use } = await connect({ "*": () => gate.pass("Late") }, { flags: ["--background-after", "1"] });
  const { inputSchema } = (await client.listTools()).tools.find(({ name }) => name === "spawn_agent");
  expect(Object.keys(inputSchema.properties)).toEqual(expect.arrayContaining(["fork_turns", "run_in_background"]));
  expect(await use("spawn_agent", { message: "Look", fork_turns: "all" })).toContain('use fork_turns: "3"');
  const job = { task_name: "a", message: "Look", fork_turns: "3", run_in_background: false };
  expect(await use("spawn_agent", job)).toMatch(/\/root\/a.*Call wait_agent again/s);
  gate.open();
  expect(await use("wait_agent")).toContain("Late");
});

test("a workflow runs as a task", async () => {
  const { use } = await connect({ "*": ({ task }) => `Did ${task.split("\n")[0]}` });
  const workflow = "nodes:\n  scan: {prompt: Scan}\n  fix: {needs: [scan], prompt: Fix}";
  expect(await use("run_workflow", { workflow })).toContain("Started the workflow");
  expect(await use("wait_agent")).toMatch(/<task-notification task="w\w+" status="completed"[^>]*>.*Did Fix/s);
});

const writer = {
  "*": [...["yes", "no"].map((name) => [call("write", { path: `${name}.txt`, content: name })]), ({ last }) => last],
};
const flags = ["--permissions", "ask"];

test.each(["legacy", "auto"])("approvals use elicitation, with %s negotiation", async (mode) => {
  const asked = [];
  const answer = ({ message }) => {
    asked.push(message);
    return message.includes("yes.txt")
      ? { action: "accept", content: { decision: "Allow once" } }
      : { action: "cancel" };
  };
  const { use, places } = await connect(writer, { flags, answer, mode });
  const job = { task_name: "w", message: "Write", run_in_background: false };
  expect(await use("spawn_agent", job)).toMatch(/^<task-notification agent="\/root\/w".*The request was denied/s);
  expect(await use("wait_agent")).toContain("Nothing to wait for");
  expect(asked).toEqual([expect.stringMatching(/^\/root\/w asks to use write:.*\+ yes/s), expect.any(String)]);
  expect(["yes.txt", "no.txt"].map((name) => existsSync(join(places.cwd, name)))).toEqual([true, false]);
});

test("without elicitation a request is denied, with the flag that allows it", async () => {
  const { use } = await connect(writer, { flags });
  await use("spawn_agent", { message: "Write" });
  expect(await use("wait_agent")).toContain("covey mcp --allow");
});

test("a server that a tree started offers no tools", async () => {
  const places = scratch();
  const { client } = await connect({}, { places: { ...places, env: { ...places.env, COVEY_INSIDE: "1" } } });
  expect(client.getServerCapabilities().tools).toBeUndefined();
});
