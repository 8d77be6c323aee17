import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { PACKAGE, resultsIn, stage } from "./hosts.ts";

const COVEY = join(PACKAGE, "bin/covey.js");
const JOINED = /Joined: result of (one, result of two|two, result of one)\n/;
const serverArgs = (url) => [COVEY, "mcp", "--model", "compatible/m", "--base-url", url];
const children = { "*": ({ agent }) => `result of ${agent.slice(6)}` };

/** Hosts put a prefix or a namespace before a server's tools. */
function use(name, input) {
  return ({ tools }) => [call(tools.find((each) => each.includes("covey") && each.endsWith(name)) ?? name, input)];
}

const moves = [
  use("spawn_agent", { task_name: "one", message: "Look" }),
  use("spawn_agent", { task_name: "two", message: "Look" }),
  use("wait_agent", { targets: ["one", "two"] }),
  ({ text }) => `Joined: ${resultsIn(text.replaceAll("\\n", "\n")).join(", ")}`,
];

const codexConfig = (args) => `[mcp_servers.covey]
command = "node"
args = ${JSON.stringify(args)}
env_vars = ["COVEY_HOME"]
required = true
startup_timeout_sec = 60
default_tools_approval_mode = "approve"`;

test("Codex delegates through covey mcp", async () => {
  const options = (url) => ({ codexConfig: codexConfig(serverArgs(url)) });
  const { run } = await stage({ "/root": moves, ...children }, { options });
  expect(await run("codex", "exec", "--skip-git-repo-check", "Go")).toMatch(JOINED);
  expect(await run("node", COVEY, "show", "last")).toContain("two");
});

test("with no key or model, Codex delegates to Codex children, which get no tree of their own", async () => {
  const options = () => ({ codexConfig: codexConfig([COVEY, "mcp", "--runner", "codex"]) });
  const { run, requestsOf } = await stage({ "/root": moves, ...children }, { options });
  expect(await run("codex", "exec", "--skip-git-repo-check", "Go")).toMatch(JOINED);
  expect(requestsOf("/root/one")[0].tools.join()).not.toContain("covey");
});

test("opencode delegates through covey mcp", async () => {
  const root = (request) => (request.tools.length > 0 ? moves[request.step](request) : "A title");
  const { run, cwd, server } = await stage({ "/root": root, ...children });
  const covey = { type: "local", command: ["node", ...serverArgs(server.url)], timeout: 60_000 };
  writeFileSync(join(cwd, "opencode.json"), JSON.stringify({ mcp: { covey } }));
  expect(await run("opencode", "run", "Go")).toMatch(JOINED);
});

test("the MCP inspector delegates, and gets the result from a later server", async () => {
  const { run, cwd, home, server } = await stage(children);
  const inspect = async (flags, tool, argument) => {
    const covey = { command: "node", args: [...serverArgs(server.url), ...flags], env: { COVEY_HOME: home } };
    writeFileSync(join(cwd, "servers.json"), JSON.stringify({ mcpServers: { covey } }));
    const calling = ["--method", "tools/call", "--tool-name", tool, "--tool-arg", argument];
    const output = await run("mcp-inspector", "--cli", "--config", "servers.json", "--server", "covey", ...calling);
    return JSON.parse(output).content[0].text;
  };
  expect(await inspect([], "spawn_agent", "message=Look")).toContain("Started /root/agent");
  expect(await inspect(["--resume", "last"], "wait_agent", "timeout_ms=40000")).toContain("result of agent");
});
