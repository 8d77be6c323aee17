// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are expanded when a server connects
import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { mcpServersSchema, readMcpConfig } from "../../src/config/mcp-servers.ts";
import { connectMcp, type McpConnection } from "../../src/extensions/mcp/connect.ts";
import { project } from "../roles/project.ts";

vi.setConfig({ testTimeout: 60_000, hookTimeout: 60_000 });
const patiently = { timeout: 20_000 };
const script = join(import.meta.dirname, "server.ts");
const stdio = { command: process.execPath, args: [script] };
const options = { cwd: import.meta.dirname, env: { TOKEN: "dummy" } };

function call(mcp, name, input = {}, signal = new AbortController().signal) {
  const tool = mcp.tools.find((tool) => tool.name === `mcp__s__${name}`);
  return tool.run(tool.parse(input), { signal });
}
const stateOf = async (mcp) => JSON.parse((await call(mcp, "state")).text);
const isRunning = (pid) => /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", `${pid}`]).stdout.toString());

describe.each(["stdio", "http"])("a server over %s", (kind) => {
  let mcp: McpConnection;
  let child: ChildProcess | undefined;
  beforeAll(async () => {
    let server = { ...stdio, env: { A: "${TOKEN}", B: "${UNSET:-fallback}" } };
    if (kind === "http") {
      child = spawn(process.execPath, [script, "http"], { env: {} });
      const [port] = await once(child.stdout, "data");
      server = { url: `http://127.0.0.1:${Number(port)}/mcp`, headers: { Authorization: "Bearer ${TOKEN}" } };
    }
    mcp = await connectMcp({ s: server }, options);
    expect(mcp.problems).toEqual([]);
  });
  afterAll(async () => {
    await mcp?.[Symbol.asyncDispose]();
    child?.kill();
  });

  test("offers its tools under safe, distinct, sorted names", async () => {
    const names = mcp.tools.map(({ name }) => name);
    expect(new Set(names).size).toBe(11);
    expect(names).toEqual(names.toSorted());
    for (const name of names) expect(name).toMatch(/^mcp__s__[\w-]{1,56}$/);
    expect(await call(mcp, "a_b")).toEqual({ text: "a_b" });
  });

  test("has every tool go through approvals, and only hinted ones count as reads", () => {
    for (const tool of mcp.tools) {
      const reads = /echo|state/.test(tool.name);
      expect(tool.effect).toBe(reads ? "read" : "write");
      expect(tool.access({})).toEqual({ kind: "call", mutates: !reads, ask: expect.any(String) });
    }
  });

  test("returns text, images and errors", async () => {
    expect(await call(mcp, "echo", { text: "héllo" })).toEqual({ text: "héllo" });
    expect(await call(mcp, "echo", { text: 1 })).toMatchObject({ failed: true });
    expect(await call(mcp, "fail")).toEqual({ text: "no luck", failed: true });
    expect(await call(mcp, "picture")).toEqual({
      text: expect.stringContaining("image/svg+xml"),
      images: [{ mediaType: "image/png", data: "AAAA" }],
    });
  });

  test("gets its variables, and no others", async () => {
    const { env, token } = await stateOf(mcp);
    expect(kind === "http" ? token : `${env.A} ${env.B} ${env.HOME}`).toBe(
      kind === "http" ? "Bearer dummy" : "dummy fallback undefined",
    );
  });

  test("hears of an abort", async () => {
    const stop = new AbortController();
    const waiting = call(mcp, "wait", {}, stop.signal);
    await expect.poll(() => stateOf(mcp), patiently).toMatchObject({ waiting: 1 });
    stop.abort(new Error("enough"));
    await expect(waiting).rejects.toBe(stop.signal.reason);
    await expect.poll(() => stateOf(mcp), patiently).toMatchObject({ cancelled: 1 });
  });

  test("reports changes to those who still watch", async () => {
    const [left, stayed] = [vi.fn(), vi.fn()];
    const first = await mcp.watch("s", "test://count", left);
    await using _second = await mcp.watch("s", "test://count", stayed);
    await first[Symbol.asyncDispose]();
    expect(await mcp.read("s", "test://count")).toEqual({ text: "0" });
    await call(mcp, "bump");
    await expect.poll(() => stayed.mock.calls.length, patiently).toBe(1);
    expect(left).not.toHaveBeenCalled();
    expect(await mcp.read("s", "test://count")).toEqual({ text: "1" });
    await expect(mcp.read("other", "test://count")).rejects.toThrow("Running: s");
  });
});

test("servers that don't start are reported, and a crash is explained", async () => {
  await using mcp = await connectMcp(
    {
      s: { ...stdio, tools: ["crash", "echo", "fail"], withoutTools: ["fail"] },
      dies: { command: "/bin/sh", args: ["-c", "echo bad config >&2; exit 2"] },
      missing: { command: "/no/such/server" },
      joined: { command: "echo hi" },
      unset: { command: "${NOPE}" },
    },
    options,
  );
  expect(mcp.problems).toEqual([
    expect.stringMatching(/"dies".*code 2.*\nbad config/),
    expect.stringMatching(/"joined".*not found.*"args"/),
    expect.stringMatching(/"missing".*"\/no\/such\/server" was not found\.$/),
    expect.stringMatching(/"unset".*NOPE/),
  ]);
  expect(mcp.tools).toHaveLength(2);
  await expect(call(mcp, "crash")).rejects.toThrow(/code 3.*\n[\s\S]*out of cheese/);
  await expect(call(mcp, "echo", { text: "" })).rejects.toThrow("is gone");
});

test("a silent server is given up, at its time limit or on an abort", async () => {
  const servers = { s: { command: "/bin/sh", args: ["-c", "while read line; do :; done"] } };
  const { problems } = await connectMcp(servers, { ...options, startTimeoutMs: 50 });
  expect(problems).toEqual([expect.stringContaining("no answer within 0.05 s")]);
  await expect(connectMcp(servers, { ...options, signal: AbortSignal.timeout(50) })).rejects.toThrow(/aborted/);
});

test("closing ends a server that ignores signals behind a wrapper", async () => {
  const args = ["-c", '"$0" "$1" stubborn; true', process.execPath, script];
  const mcp = await connectMcp({ s: { command: "/bin/sh", args } }, options);
  const { pid } = await stateOf(mcp);
  expect(isRunning(pid)).toBe(true);
  await mcp[Symbol.asyncDispose]();
  await expect.poll(() => isRunning(pid), patiently).toBe(false);
});

test("a server that ignores the end of its input doesn't outlive a killed Covey", async () => {
  const program = `
    const { connectMcp } = await import("${new URL("../../src/extensions/mcp/connect.ts", import.meta.url)}");
    const { tools } = await connectMcp({ s: JSON.parse(process.argv[1]) }, { cwd: ".", env: {} });
    const { text } = await tools.find(({ name }) => name.endsWith("state")).run({}, new AbortController());
    console.log(JSON.parse(text).pid);`;
  const server = JSON.stringify({ ...stdio, args: [script, "stubborn"] });
  const host = spawn(process.execPath, ["--input-type=module", "-e", program, server], { env: {} });
  const pid = Number((await once(host.stdout, "data"))[0]);
  expect(isRunning(pid)).toBe(true);
  host.kill("SIGKILL");
  await expect.poll(() => isRunning(pid), patiently).toBe(false);
});

describe(".mcp.json", () => {
  const read = (text) => readMcpConfig(join(project({ "repo/.mcp.json": text }).cwd, ".mcp.json"));

  test("keeps the good servers and names the line of the others", () => {
    const mcpServers = {
      a: { command: "a" },
      b: { type: "sse", url: "u" },
      c: {},
      d: { command: "d", disabled: true },
    };
    const { servers, diagnostics } = read(`\uFEFF${JSON.stringify({ mcpServers }, null, 2)}`.replaceAll("\n", "\r\n"));
    expect(servers).toEqual({ a: { command: "a" } });
    expect(diagnostics.map(({ line, message }) => `${line} ${message}`).join()).toMatch(
      /^6 .*type.*,10 .*"command" or/,
    );
    expect(mcpServersSchema.parse({ a: mcpServers.a, d: mcpServers.d })).toEqual(servers);
  });

  test("names the line of a syntax error, quotes no secret, and may be missing", () => {
    expect(read('{\n"mcpServers": {},\n}').diagnostics).toMatchObject([{ line: 3 }]);
    expect(read('{"token": hunter2}').diagnostics[0].message).not.toContain("hunter2");
    expect(readMcpConfig(join(project().cwd, ".mcp.json"))).toEqual({ servers: {}, diagnostics: [] });
  });
});
