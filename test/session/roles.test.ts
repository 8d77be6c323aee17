import { join } from "node:path";
import { expect, test } from "vitest";
import { withoutCommands } from "../../src/config/trust.ts";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { isAlive, scratch, spawn, start, writeFiles } from "../kit.ts";

const SERVER = { command: process.execPath, args: [join(import.meta.dirname, "../mcp-tools/server.ts")] };
const echo = ({ last }) => last;

test("only the default role can spawn, and an explorer only reads", async () => {
  const { session, lastOf } = await start(() => "done", { tools: codingTools() });
  for (const role of ["default", "explorer", "worker", "reviewer"])
    await session.spawn({ name: role, role, message: "go" }).wait();
  const delegating = session.agents().filter(({ path }) => lastOf(path)?.tools.includes("spawn_agent"));
  expect(delegating.map(({ path }) => path)).toEqual(["/root/default"]);
  expect(lastOf("/root/explorer").tools).toEqual(["read", "grep", "find"]);
});

test("a role file gives its prompt, tools and turn limit, and inherits a model that isn't available", async () => {
  const file =
    "---\nname: auditor\ndescription: Audits: licences\ntools: Read\nmodel: opus\nmaxTurns: 2\n---\nAUDIT PROMPT";
  const { session, lastOf } = await start(
    {
      "/root": [[spawn("a", { agent_type: "Auditor", run_in_background: false })], echo],
      "*": () => [call("read", { path: "AGENTS.md" })],
    },
    { tools: codingTools(), places: scratch({ ".claude/agents/auditor.md": file, "AGENTS.md": "HOUSE RULES" }) },
  );
  expect((await session.run("go")).text).toContain('stop_reason="max_steps" partial="true" tool_calls="2"');
  expect(lastOf("/root").system).toMatch(/auditor: Audits[\s\S]*HOUSE RULES/);
  expect(lastOf("/root/a")).toMatchObject({
    tools: ["read"],
    system: expect.stringMatching(/AUDIT PROMPT\n\nHOUSE RULES|AUDIT PROMPT[\s\S]*HOUSE RULES/),
  });
  expect(session.diagnostics).toContainEqual(expect.objectContaining({ line: 5 }));
});

test("the model `default` is the root's, in a role file and in a spawn", async () => {
  const places = scratch({ ".claude/agents/usual.md": "---\ndescription: Usual\nmodel: default\n---" });
  const { session } = await start(() => "done", { places });
  const queries = [{ role: "usual" }, { model: "default" }].map((more) => ({ message: "go", ...more }));
  expect(await session.parallel(queries)).toMatchObject([{ text: "done" }, { text: "done" }]);
});

test("a role object replaces one of the same name in any case", async () => {
  const roles = [{ name: "Explorer", description: "Mine", prompt: "MINE" }];
  const { session, lastOf } = await start(() => "done", { roles });
  await session.spawn({ name: "a", role: "explorer", message: "go" }).wait();
  expect(lastOf("/root/a").system).toContain("MINE");
});

test("a project's roles need trust also where the project is the top folder, as in a container", () => {
  const role = { name: "a", description: "A", file: "/.claude/agents/a.md", runner: "acp:echo" };
  expect(withoutCommands([role], { cwd: "/", userHome: "/home/user" })).toEqual([]);
});

test("two hundred roles add little to a request", async () => {
  const roles = Array.from({ length: 200 }, (_, index) => ({
    name: `specialist-${index}`,
    description: "Knows a lot. ".repeat(40),
  }));
  const sizes = [];
  for (const options of [{}, { roles }]) {
    const { session, lastOf } = await start(() => "done", options);
    await session.run("go");
    sizes.push(lastOf("/root").system.length);
  }
  expect(sizes[1] - sizes[0]).toBeLessThan(1300);
});

test("a skill in the home folder is listed, and can be read without a question", async () => {
  const places = scratch();
  const skill = join(places.env.HOME, ".claude/skills/deploy/SKILL.md");
  writeFiles("/", { [skill]: "---\nname: deploy\ndescription: How to deploy\n---\nTHE STEPS" });
  const { session, lastOf } = await start(
    { "/root": [[call("read", { path: skill })], echo] },
    { places, tools: codingTools() },
  );
  expect((await session.run("go")).text).toContain("THE STEPS");
  expect(lastOf("/root").system).toContain("deploy: How to deploy");
  expect(lastOf("/root").system).not.toContain("THE STEPS");
});

test.each([
  ["approves the second draft", (task) => task.includes("draft 1"), "done", 2],
  ["never approves", () => false, "check_failed", 3],
])("a role's reviewer checks each result, and %s", async (_name, approves, stop_reason, drafts) => {
  const roles = [{ name: "writer", description: "Writes", reviewer: "reviewer" }];
  const { session, requestsOf } = await start(
    ({ agent, task, step }) =>
      agent.includes("/review") ? JSON.stringify({ approved: approves(task), feedback: "TOO LONG" }) : `draft ${step}`,
    { roles, maxDepth: 1 },
  );
  const result = await session.spawn({ role: "writer", message: "THE ASK" }).wait();
  expect([result.stop_reason, requestsOf("/root/writer").length]).toEqual([stop_reason, drafts]);
  expect(requestsOf("/root/writer/review")[0].task).toMatch(/THE ASK[\s\S]*draft 0/);
  expect(requestsOf("/root/writer")[1].last).toContain("TOO LONG");
});

test("a session's MCP server is shared, and a role's is each agent's own and ends with it", async () => {
  const state = (server) => [[call(`mcp__${server}__state`, {})], ({ last }) => String(JSON.parse(last).pid)];
  const asked = [];
  const { session } = await start(
    { "/root/own": [...state("own"), ...state("own")], "/root/own_2": state("own"), "*": state("shared") },
    {
      mcpServers: { shared: SERVER },
      roles: [{ name: "own", description: "Has a server", mcpServers: { own: SERVER } }],
      approve: ({ tool }) => asked.push(tool) && { verdict: "once" },
    },
  );
  const pidOf = async (child) => Number((await child.wait()).text);
  const [a, b, c, d] = await Promise.all(
    ["default", "default", "own", "own"].map((role) => pidOf(session.spawn({ role, message: "go" }))),
  );
  expect([a === b, new Set([a, c, d]).size, asked.length]).toEqual([true, 3, 4]);
  await expect.poll(() => [a, c, d].map(isAlive), { timeout: 20_000 }).toEqual([true, false, false]);

  await session.agent("own").followUp("again");
  const again = await pidOf(session.agent("own"));
  await session.close();
  expect([again > 0, isAlive(a), isAlive(again)]).toEqual([true, false, false]);
});

test("a monitor mails its owner when an MCP resource changes, once for a burst", async () => {
  const bump = call("mcp__s__bump", {});
  const { session, lastOf } = await start(
    {
      "*": ({ step, text }) => {
        if (step === 0) return [call("monitor_mcp", { server: "s", uri: "test://count" })];
        if (step === 1) return Array(20).fill(bump);
        return text.includes('"changed">\n20')
          ? "seen"
          : [call("wait_agent", { targets: [/task (m\w{8})/.exec(text)[1]] })];
      },
    },
    { mcpServers: { s: SERVER }, permissions: "full" },
  );
  const child = session.spawn({ message: "watch" });
  expect((await child.wait()).text).toBe("seen");
  expect(lastOf(child.path).text.split('status="changed"').length - 1).toBeLessThan(10);
  expect(session.tasks.list()).toContainEqual(expect.objectContaining({ kind: "monitor_mcp", status: "killed" }));
});
