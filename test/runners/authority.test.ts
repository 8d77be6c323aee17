import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { openSession } from "../../src/index.ts";
import { eventsOf, repository, scratch, start } from "../kit.ts";
import { answer, fakes } from "./fakes.ts";

vi.setConfig({ testTimeout: 60_000 });

const END = { end: { stopReason: "end_turn" } };

describe("a spawn is refused where the program can't be held", () => {
  test.each([
    [{ runner: "codex", permissions: "ask" }, {}, "can't ask"],
    [{ runner: "codex" }, { permissions: "ask" }, "can't ask"],
    [{ runner: "codex", permissions: "full", deny: ["read(.env)"] }, {}, "deny rule read(.env)"],
    [{ runner: "codex" }, { tools: ["read", "edit"] }, "works through a shell"],
    [{ runner: "codex" }, { tools: [] }, "works through a shell"],
    [{ runner: "codex", team: true }, { teammate: true }, "needs Covey's tools"],
    [{ runner: "acp:agent", permissions: "read-only" }, {}, "read-only"],
    [{ runner: "acp:agent", permissions: "full" }, { tools: ["read"] }, "list of tools"],
    [{ runner: "acp:agent", permissions: "full", deny: ["bash(rm)"] }, {}, "deny rule"],
  ])("%j with %j", async (options, spawn, cause) => {
    const { session } = await start({}, { ...fakes([]).places, ...options });
    expect(() => session.spawn({ message: "Job", ...spawn })).toThrow(cause);
    expect(session.agents()).toHaveLength(1);
  });
});

test("Codex follows the mode of the process that resumes it, or isn't started", async () => {
  const { places, starts } = fakes([answer("one"), answer("two")]);
  const { session } = await start({}, { places, runner: "codex" });
  await session.spawn({ name: "a", message: "Job" }).wait();
  await session.close();
  const followUp = async (permissions) => {
    await using again = (await start({}, { places, resume: session.id, permissions })).session;
    await again.agent("/root/a").followUp("More");
    return await again.agent("/root/a").wait();
  };
  expect(await followUp("read-only")).toMatchObject({ text: "two" });
  expect((await followUp("ask")).error).toContain("can't ask");
  expect(starts().map(({ args }) => args.join().includes('"write"'))).toEqual([true, false]);
});

test("an opencode in the workspace, which an agent could have changed, doesn't start unasked", async () => {
  const { session } = await start({}, { ...fakes([]).places, runner: "acp:./tools/opencode acp" });
  expect((await session.spawn({ message: "Job" }).wait()).error).toContain("escalate(./tools/opencode acp)");
});

describe("an unknown ACP agent", () => {
  test("doesn't start where nobody can approve it", async () => {
    const { places, starts } = fakes([[END]]);
    const { session } = await start({}, { places, runner: "acp:agent 'a b'" });
    expect((await session.spawn({ message: "Job" }).wait()).error).toContain("--allow 'escalate(agent a b)'");
    expect(starts()).toEqual([]);
  });

  test("has its requests ruled on by the mode, and the rest in the approval queue", async () => {
    const places = scratch();
    const edit = (path) => ({ ask: { toolCallId: path, kind: "edit", locations: [{ path: join(places.cwd, path) }] } });
    const command = { ask: { toolCallId: "c", kind: "execute", rawInput: { command: "make" } } };
    const asked = [];
    const approve = ({ subject }) => {
      asked.push(subject);
      return { verdict: subject.endsWith("out.txt") ? "deny" : "once" };
    };
    const play = [edit("in.txt"), edit("../out.txt"), command, { tell: "ok" }, END];
    const { session } = await start({}, { ...fakes([play], places).places, runner: "acp:agent", approve });
    expect(await session.spawn({ message: "Job" }).wait()).toMatchObject({
      text: "ok",
      files: ["in.txt"],
      tool_calls: 3,
    });
    expect(asked).toEqual(["agent", join(places.cwd, "../out.txt"), "make"]);
  });
});

describe("choosing a runner", () => {
  const role = (header) => ({ ".covey/agents/other.md": `---\ndescription: Other.\n${header}\n---\nBe terse.` });

  test("a role's file names it, with a model that only the program knows", async () => {
    const { places, starts } = fakes([answer("ok")], scratch(role("model: own-1\nRunner: Codex")));
    const { session } = await start({}, { places });
    expect(await session.spawn({ message: "Job", role: "other" }).wait()).toMatchObject({ text: "ok" });
    expect(starts()[0].args).toContain('model="own-1"');
    expect(starts()[0].input).toContain("Be terse.");
  });

  test("a workflow's node may name a model that only its program knows", async () => {
    const flow = (type) => `nodes:\n  a: {prompt: Job, agent_type: ${type}, model: acme/own-1}`;
    const files = { ...role("runner: codex"), "other.yaml": flow("other"), "own.yaml": flow("default") };
    const { places, starts } = fakes([answer("ok")], scratch(files));
    const { session } = await start({}, { places });
    await expect(session.runWorkflow("own.yaml")).rejects.toThrow("acme");
    expect(await session.runWorkflow("other.yaml")).toMatchObject({ outputs: { a: "ok" } });
    expect(starts()[0].args).toContain('model="acme/own-1"');
  });

  test("a role with an unknown runner is skipped", async () => {
    const { session } = await start({}, { places: scratch(role("runner: codecs")) });
    expect(session.diagnostics[0].message).toContain("A runner is covey, pi, codex");
    expect(() => session.spawn({ message: "Job", role: "other" })).toThrow("no role");
  });

  test("a repository can name a command only once it is trusted", async () => {
    const files = { ...role("runner: acp:agent"), ".covey/config.json": '{"runner": "acp:agent"}' };
    const { places } = fakes([[{ tell: "ok" }, END]], scratch(files));
    const { session } = await start({}, { places, permissions: "full" });
    expect(session.settings.runner).toBe("covey");
    expect(session.warnings.join()).toContain("the role other, which starts acp:agent");
    expect(() => session.spawn({ message: "Job", role: "other" })).toThrow("no role");
    const trusted = (await start({}, { places, permissions: "full", trust: true })).session;
    expect(await trusted.spawn({ message: "Job", role: "other" }).wait()).toMatchObject({ text: "ok" });
  });

  test("a session with no key can spawn, and says what its root lacks", async () => {
    const session = await openSession({ ...fakes([answer("ok")]).places, runner: "codex" });
    onTestFinished(() => session.close());
    expect(await session.spawn({ message: "Job", role: "explorer" }).wait()).toMatchObject({ text: "ok" });
    expect((await session.run("Hello")).error).toContain("No API key found");
  });

  test("the root can't have one", async () => {
    await expect(start({}, { ...fakes([], scratch(role("runner: pi"))).places, role: "other" })).rejects.toThrow(
      "only a new child",
    );
  });
});

describe("a program in a worktree", () => {
  async function startedIn(runner, moves) {
    const { places, starts } = fakes([moves], repository({ "pyproject.toml": "", "src/a.py": "" }));
    places.env.VIRTUAL_ENV = join(places.cwd, ".venv");
    const { session } = await start({}, { places, runner, permissions: "full" });
    await session.spawn({ message: "Job", isolation: "worktree" }).wait();
    const { worktree } = (await eventsOf(session)).find(({ type }) => type === "worktree_planned");
    return { ...starts()[0], folder: worktree.folder };
  }

  test("an ACP agent's variables point to the worktree", async () => {
    const { env, folder } = await startedIn("acp:agent", [{ exit: 0 }]);
    expect(env).toMatchObject({ VIRTUAL_ENV: `${folder}/.venv`, PYTHONPATH: `${folder}/src:${folder}` });
  });

  test("so do those of Codex's commands", async () => {
    const { args, folder } = await startedIn("codex", answer("Done"));
    expect(args.find((arg) => arg.startsWith("shell_environment_policy.set"))).toContain(`"${folder}/.venv"`);
  });
});
