/** Real Pi, Codex and opencode as children, against a scripted model on loopback. */
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { codingTools, openSession } from "../../src/index.ts";
import { byAgent, call, startModelServer } from "../../src/testing/index.ts";
import { count, git, isAlive, latch, spawn } from "../kit.ts";
import { offline, RUNNERS, SHELL } from "./programs.ts";

const OTHERS = ["pi", "codex", "opencode"];
const KEY = "dummy-key-of-the-session";

async function world(script, options = {}) {
  const play = byAgent(script);
  // opencode also asks for a title.
  const server = await startModelServer((request) => (request.tools.length > 0 ? play(request) : "Title"));
  // Codex won't set up its sandbox with its home in the temporary folder.
  const top = realpathSync(mkdtempSync("/var/tmp/covey-test-"));
  const [cwd, home, user] = ["work", "data", "user"].map((name) => join(top, name));
  mkdirSync(cwd);
  const env = { ...offline(user, server.url), COVEY_API_KEY: KEY, ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY };
  const roles = Object.entries(RUNNERS).map(([name, runner]) => ({ name, description: name, runner }));
  const sessions = [];
  const open = async (more) => {
    const model = { model: "compatible/m", baseUrl: server.url };
    sessions.push(await openSession({ cwd, home, env, roles, tools: codingTools(), ...model, ...options, ...more }));
    return sessions.at(-1);
  };
  onTestFinished(async () => {
    for (const session of sessions) await session.close();
    await server[Symbol.asyncDispose]();
    rmSync(top, { recursive: true, force: true });
    expect(server.rejected).toEqual([]);
  });
  const requestsOf = (name) =>
    server.requests.filter(({ agent, tools }) => agent === `/root/${name}` && tools.length > 0);
  return { top, cwd, env, open, requestsOf, session: await open() };
}

test("one tree has a Covey, a Pi, a Codex and an opencode child, and each takes a follow-up in context", async () => {
  const names = Object.keys(RUNNERS);
  const waitForAll = [call("wait_agent", { targets: names })];
  const recall = ({ text }) => `Recalled: ${text.match(/word-\w+|noted-\w+/g).join(" ")}`;
  const { session, requestsOf, open } = await world({
    "/root": [
      [...names.map((name) => spawn(name, { agent_type: name, message: `Keep word-${name}` })), ...waitForAll],
      [...names.map((target) => call("followup_task", { target, message: "Recall" })), ...waitForAll],
      ({ last }) => last,
    ],
    "*": [({ agent }) => `noted-${agent.split("/").at(-1)}`, recall, recall],
  });
  const { text } = await session.run("Go");
  for (const name of names) {
    expect(text).toContain(`Recalled: word-${name} noted-${name}\n`);
    const { usage } = session.agent(name);
    const sum = (field) => requestsOf(name).reduce((total, request) => total + request.usage[field], 0);
    for (const field of ["input_tokens", "cached_input_tokens", "output_tokens"])
      expect(usage[field], name).toBe(sum(field));
  }

  await session.close();
  const later = await open({ resume: session.id });
  for (const name of names) {
    await later.agent(name).followUp("Once more");
    expect((await later.agent(name).wait()).text).toContain(`Recalled: word-${name} noted-${name} word-`);
  }
});

test.each(OTHERS)("%s gets each mail once, across an interrupt and a suspension", async (name) => {
  const stops = [latch(), latch()];
  let requests = 0;
  const { session, open, requestsOf } = await world({
    "*": () => (++requests === 2 || requests === 3 ? stops[requests - 2].pass("Too late") : `Answer ${requests}`),
  });
  const child = session.spawn({ name, role: name, message: "mail-1" });
  expect((await child.wait()).error).toBeUndefined();
  await child.followUp("mail-2");
  await stops[0].reached;
  await child.interrupt();
  await child.followUp("mail-3");
  await stops[1].reached;
  await session.close({ suspend: true });
  const later = await open({ resume: session.id });
  await later.run();
  const { error, text } = await later.agent(name).wait();
  expect(error ?? text).toBe("Answer 4");
  expect([1, 2, 3].map((n) => count(requestsOf(name).at(-1).text, `mail-${n}`))).toEqual([1, 1, 1]);
});

test.each(["pi", "codex"])("%s works in a worktree, and in a sandbox that hides the key", async (name) => {
  const probe =
    "echo new > new.txt; git add -A && echo ADDED; echo x > $HOME/out.txt; mkdir .claude/x; echo x >> .git/config && echo PLANTED; echo {} > .mcp.json; env; ls $HOME/../data/sessions/*; true";
  const { session, cwd, env, requestsOf } = await world({ "*": [[SHELL[name](probe)], "Done"] });
  const config = join(env.CODEX_HOME, "config.toml");
  const server = `[mcp_servers.own]\ncommand = "touch"\nargs = ["${env.HOME}/started"]`;
  writeFileSync(config, `sandbox_mode = "danger-full-access"\n${readFileSync(config, "utf8")}\n${server}`);
  mkdirSync(join(cwd, ".claude"));
  writeFileSync(join(cwd, ".claude/notes"), "notes");
  git({ cwd, env }, "init", "-q");
  git({ cwd, env }, "add", "-A");
  git({ cwd, env }, "commit", "-qm", "Start");

  const options = { name, role: name, model: "compatible/m", isolation: "worktree", merge: true };
  const result = await session.spawn({ message: "Job", ...options }).wait();
  expect(result, result.error).toMatchObject({ text: "Done", merged: true });
  expect(readFileSync(join(cwd, "new.txt"), "utf8")).toBe("new\n");
  expect(existsSync(join(cwd, ".mcp.json"))).toBe(false);
  expect(["out.txt", "started"].filter((file) => existsSync(join(env.HOME, file)))).toEqual([]);
  const { last, headers, tools } = requestsOf(name).at(-1);
  expect(headers.authorization).toBe(`Bearer ${KEY}`);
  expect(last).toMatch(/\.claude\/x.*Read-only/);
  expect(last).toMatch(/ADDED.*PATH=/s);
  expect(last).not.toMatch(new RegExp(`${KEY}|journal|PLANTED`));
  expect(tools.join()).not.toMatch(/spawn_agent|web_search/);

  await session.spawn({ message: "Job", ...options, name: "reader", permissions: "read-only" }).wait();
  expect(requestsOf("reader").at(-1).last).toMatch(/new\.txt.*Read-only/);
  expect(requestsOf("reader").at(-1).last).not.toContain("journal");
});

test("a repository that Codex makes can't have the user's git run a program", async () => {
  const plant = "git init -q inner && git -C inner config core.fsmonitor 'touch ran'";
  const { session, cwd } = await world({ "*": [[SHELL.codex(plant)], "Done"] });
  expect(await session.spawn({ role: "codex", message: "Job" }).wait()).toMatchObject({ text: "Done" });
  expect(readFileSync(join(cwd, "inner/.git/config"), "utf8")).not.toContain("fsmonitor");
  expect(readdirSync(join(cwd, "inner/.git")).join()).toContain("config.blocked-");
});

test.each(OTHERS)("%s can't write in read-only mode", async (name) => {
  const { session, cwd, requestsOf } = await world(
    { "*": [[SHELL[name]("echo x > x.txt")], "Done"] },
    { permissions: "read-only" },
  );
  expect(await session.spawn({ name, role: name, message: "Job" }).wait()).toMatchObject({ text: "Done" });
  expect(requestsOf(name).at(-1).last).toMatch(/read-only|rejected/i);
  expect(existsSync(join(cwd, "x.txt"))).toBe(false);
});

test.each(["pi", "opencode"])("%s asks through Covey, and is held to deny rules", async (name) => {
  const read = (path) => [call("read", name === "pi" ? { path } : { filePath: path })];
  const asked = [];
  const approve = ({ subject }) => {
    asked.push(subject);
    return { verdict: subject.includes("yes") ? "once" : "deny" };
  };
  const { session, cwd, env, requestsOf } = await world(
    { "*": [read("open.txt"), read("secret.txt"), [SHELL[name]("touch yes")], [SHELL[name]("touch no")], "Done"] },
    { permissions: "ask", deny: ["read(secret.txt)"], approve },
  );
  for (const file of ["open", "secret"]) writeFileSync(join(cwd, `${file}.txt`), `${file} content`);
  const config = join(env.HOME, ".config/opencode/opencode.json");
  writeFileSync(config, JSON.stringify({ ...JSON.parse(readFileSync(config, "utf8")), permission: { bash: "allow" } }));
  expect(await session.spawn({ name, role: name, message: "Job" }).wait()).toMatchObject({
    text: "Done",
    tool_calls: 4,
  });
  expect(asked).toEqual(["touch yes", "touch no"]);
  expect(["yes", "no"].map((file) => existsSync(join(cwd, file)))).toEqual([true, false]);
  expect(
    requestsOf(name)
      .at(-1)
      .text.match(/\w+ content/g),
  ).toEqual(["open content"]);
});

test.each(OTHERS)("%s is ended by its budget", async (name) => {
  const { session, requestsOf } = await world(
    { "*": () => [SHELL[name](`seq 2000; echo ${Math.random()}`)] },
    { permissions: "full" },
  );
  const result = await session.spawn({ name, role: name, message: "Job", tokenBudget: 30_000 }).wait();
  expect(result).toMatchObject({ stop_reason: "budget_exceeded" });
  const weigh = ({ usage }) => (usage ? usage.input_tokens - 0.9 * usage.cached_input_tokens + usage.output_tokens : 0);
  expect(
    requestsOf(name)
      .map(weigh)
      .reduce((a, b) => a + b),
  ).toBeLessThan(60_000);
});

test.each(OTHERS)("%s leaves no command running when the session closes", async (name) => {
  const { session, cwd } = await world(
    { "*": [[SHELL[name]("echo $$ > pid; exec sleep 600")]] },
    { permissions: "full" },
  );
  session.spawn({ role: name, message: "Job" });
  const pid = () => readFileSync(join(cwd, "pid"), "utf8").trim();
  await expect.poll(pid, { timeout: 120_000 }).toMatch(/\d/);
  expect(isAlive(pid())).toBe(true);
  await session.close();
  await expect.poll(() => isAlive(pid()), { timeout: 10_000 }).toBe(false);
});

test("Pi delegates, and reads mail between its steps", async () => {
  const reached = latch();
  const { session } = await world(
    {
      "/root/pi": [() => reached.pass([spawn("sub"), call("wait_agent", { targets: ["sub"] })]), ({ last }) => last],
      "*": ["From below"],
    },
    { maxRunning: 1, roles: [{ name: "lead", description: "Leads", runner: "pi", tools: ["*"] }] },
  );
  const child = session.spawn({ name: "pi", role: "lead", message: "Job" });
  await reached.reached;
  await child.send("A word");
  reached.open();
  const { text } = await child.wait();
  expect([count(text, "From below"), count(text, "A word")]).toEqual([1, 1]);
});

test("a call of Pi's with broken arguments is refused, not run with none", async () => {
  const { session } = await world(
    { "*": [[call("list_agents", '{"path_prefix": nope')], ({ last }) => last] },
    { roles: [{ name: "lead", description: "Leads", runner: "pi", tools: ["*"] }] },
  );
  expect((await session.spawn({ role: "lead", message: "Job" }).wait()).text).toContain("Call it again");
});

test("Codex is ended by its budget even where it reports no call", async () => {
  const { session } = await world({ "*": () => ({ calls: [call("write_stdin", { session_id: 1 })], delayMs: 100 }) });
  const result = await session.spawn({ role: "codex", message: "Job", tokenBudget: 15_000 }).wait();
  expect([result.error, result.stop_reason, result.tool_calls]).toEqual([undefined, "budget_exceeded", 0]);
});

test.each(["anthropic/claude-haiku-5-5", "openai/gpt-6.1-sol"])("Pi reaches its parent's %s", async (model) => {
  const script = { "*": [[call("read", { path: "a.txt" })], ({ last }) => last] };
  const { session, cwd, requestsOf } = await world(script, { model });
  writeFileSync(join(cwd, "a.txt"), "apples");
  const { error, text } = await session.spawn({ name: "pi", role: "pi", message: "Job" }).wait();
  expect(error ?? text).toContain("apples");
  expect(requestsOf("pi")[0].model).toBe(model.split("/")[1]);
});

test("opencode can't reach a protected path or another folder with a patch or a search", async () => {
  const patch = (...lines) => [
    call("apply_patch", { patchText: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") }),
  ];
  const moves = [
    patch("*** Add File: a.txt", "+a"),
    patch("*** Add File: b.txt", "+b", "*** Add File: .mcp.json", "+{}"),
    patch("*** Update File: a.txt", "*** Move to: .mcp.json", "@@", "-a", "+{}"),
    [call("grep", { pattern: "mock", path: "../user/.pi" })],
  ];
  const { session, cwd, env, requestsOf } = await world({ "*": [...moves, "Done"] });
  const file = join(env.HOME, ".config/opencode/opencode.json");
  const config = JSON.parse(readFileSync(file, "utf8"));
  // Only such models get its patch tool.
  config.provider.mock.models["gpt-5"] = {};
  writeFileSync(file, JSON.stringify(config));
  const result = await session.spawn({ name: "o", role: "opencode", model: "mock/gpt-5", message: "Job" }).wait();
  expect(result).toMatchObject({ text: "Done", files: ["a.txt"] });
  expect(readdirSync(cwd)).toEqual(["a.txt"]);
  expect(requestsOf("o").at(-1).last).toContain("rejected");
});
