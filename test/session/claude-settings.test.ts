import { join } from "node:path";
import { expect, test } from "vitest";
import { loadSetup } from "../../src/config/setup.ts";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { repository, scratch, start, writeFiles } from "../kit.ts";

const settings = (permissions, more) => JSON.stringify({ permissions, ...more });
const read = (path) => call("read", { path });
const bash = (command) => call("bash", { command });
const SECRETS = { ".env": "PRIVATE", "secrets/a": "PRIVATE", "pkg/secrets/a": "PRIVATE", "app/(x)/a": "PRIVATE" };

function project(permissions, file = "settings.json") {
  const places = repository({ [`.claude/${file}`]: settings(permissions), "pkg/f": "" });
  writeFiles(places.cwd, SECRETS);
  return places;
}

/** What a child is told of one call. */
async function outcome(places, made, options = {}, spawn = {}) {
  const { session } = await start({ "*": [[made], ({ last }) => last] }, { places, tools: codingTools(), ...options });
  return (await session.spawn({ message: "go", ...spawn }).wait()).text;
}

test.each([
  ["Read(./.env)", read(".env")],
  ["Read(./.env)", bash("cat .env")],
  ["Read(/secrets/**)", read("secrets/a")],
  ["Read(secrets/**)", read("pkg/secrets/a")],
  ["Read(./app/(x)/**)", read("app/(x)/a")],
  ["Edit(/pkg/**)", call("write", { path: "pkg/new", content: "" })],
  ["Bash(git push:*)", bash("git push origin")],
  ["Agent", call("spawn_agent", { task_name: "a", message: "go" })],
])("an untrusted project's deny rule %s holds", async (rule, made) => {
  expect(await outcome(project({ deny: [rule] }), made)).toContain("deny rule");
});

test("a path from the project's folder covers no other folder of that name", async () => {
  expect(await outcome(project({ deny: ["Read(/secrets/**)"] }), read("pkg/secrets/a"))).toContain("PRIVATE");
});

test.each([undefined, "worktree"])("denied files are hidden from programs, with isolation %s", async (isolation) => {
  const places = project({ deny: ["Read(./.env)", "Read(/secrets/**)"] }, "settings.local.json");
  const text = await outcome(places, bash("cat .en* secret*/*; echo ran"), {}, { isolation });
  expect(text).toContain("ran");
  expect(text).not.toContain("PRIVATE");
});

test.each([undefined, "worktree"])("a build works under rules for its output, with isolation %s", async (isolation) => {
  const places = repository({
    ".claude/settings.json": settings({ deny: ["Edit(./dist/**)", "Write(./coverage/**)", "Read(./build/**)"] }),
    ".gitignore": "dist\ncoverage\nbuild\n",
    "make.sh": "set -e; mkdir coverage; cat build/a > dist/a; cp dist/a coverage/a; cat coverage/a",
  });
  writeFiles(places.cwd, { "build/a": "BUILT", "dist/a": "old" });
  const text = await outcome(places, bash("sh make.sh"), {}, { isolation });
  expect(text).toContain("BUILT");
  expect(text).not.toContain("deny rule");
  for (const made of [read("build/a"), call("write", { path: "dist/b", content: "" }), bash("echo x > dist/a")])
    expect(await outcome(places, made, {}, { isolation })).toContain("deny rule");
});

test("a secret stays hidden from programs where a folder above it is named like build output", async () => {
  const places = project({ deny: ["Read(/build/keys/**)", "Read(./vendor/.env)"] });
  writeFiles(places.cwd, {
    "build/keys/a": "PRIVATE",
    "vendor/.env": "PRIVATE",
    "make.sh": "cat build/keys/a vendor/.env",
  });
  const text = await outcome(places, bash("sh make.sh; echo ran"));
  expect(text).toContain("ran");
  expect(text).not.toContain("PRIVATE");
});

test("a rule for build output that Covey's own settings repeat stops programs too", async () => {
  const places = project({ deny: ["Edit(/pkg/**)"] });
  writeFiles(places.cwd, { "make.sh": "echo x > pkg/f" });
  expect(await outcome(places, bash("sh make.sh"), { deny: ["Edit(/pkg/**)"] })).toContain("deny rules forbid");
});

test.each([
  ["Read(./.env)", "../.env"],
  ["Read(/pkg/secrets/**)", "secrets/a"],
])("%s holds in a session in a subfolder", async (rule, path) => {
  const places = project({ deny: [rule] });
  const inside = { ...places, cwd: join(places.cwd, "pkg") };
  expect(await outcome(inside, read(path), { permissions: "full" })).toContain("deny rule");
});

test("personal rules start at their own folder, and discover: false reads none", async () => {
  const places = scratch();
  const deny = ["Read(/a/**)", "Read(//b/**)", "Read(~/.c/**)", "WebSearch", "mcp__db", "WebFetch(domain:a.test)"];
  writeFiles(places.env.HOME, { ".claude/settings.json": settings({ deny }) });
  const found = await loadSetup({ ...places, modelOptional: true });
  const expected = [`read(${places.env.HOME}/.claude/a)`, "read(/b)", "read(~/.c)", "mcp__db__*", "web_fetch(a.test)"];
  expect([found.settings.deny, found.warnings]).toEqual([expected, []]);
  expect((await loadSetup({ ...places, discover: false })).settings.deny).toEqual([]);
});

test("what isn't honoured is said in one line, and widens nothing", async () => {
  const text = settings({ allow: ["Bash"], deny: ["Agent(Explore)"] }, { hooks: { Stop: [] }, env: {}, model: "a" });
  const setup = await loadSetup(scratch({ ".claude/settings.json": text }));
  expect(setup.settings.allow).toEqual([]);
  expect(setup.warnings).toEqual([
    expect.stringContaining(`honour permissions.allow, hooks, the deny rule "Agent(Explore)".`),
  ]);
});

test.each(["Read(../**)", "Read(../*)", "Read(./../../**/*)"])(
  "%s is reported, and leaves the project open",
  async (rule) => {
    const places = project({ deny: [rule, "Read(../**/.env)"] });
    expect((await loadSetup(places)).warnings).toEqual([expect.stringContaining(`honour the deny rule "${rule}".`)]);
    expect(await outcome(places, read("secrets/a"))).toContain("PRIVATE");
    expect(await outcome(places, read(".env"))).toContain("deny rule");
  },
);

test("settings that can't be read are reported", async () => {
  const { warnings } = await loadSetup(scratch({ ".claude/settings.json": "{" }));
  expect(warnings).toEqual([expect.stringMatching(/settings.json: Skipped, so its deny and ask rules don't hold/)]);
});

test("trust outlasts new ask and deny rules", async () => {
  const places = scratch({ ".covey/config.json": '{"allow": ["bash"]}' });
  await loadSetup({ ...places, trust: true });
  writeFiles(places.cwd, {
    ".covey/config.json": '{"allow": ["bash"], "ask": ["edit"]}',
    ".claude/settings.json": settings({ deny: ["Read(.env)"] }),
  });
  expect((await loadSetup(places)).settings).toMatchObject({ allow: ["bash"], ask: ["edit"], deny: ["read(.env)"] });
});

test.each([
  ["Read(/secrets/**)", "secrets/a"],
  ["read(/secrets/**)", "secrets/a"],
  ["Read(secrets/**)", "pkg/secrets/a"],
])("Covey's own deny rule %s is understood", async (rule, path) => {
  expect(await outcome(project({}), read(path), { deny: [rule] })).toContain("deny rule");
});

test("Covey's own allow rule Bash(echo:*) is understood", async () => {
  const options = { permissions: "ask", allow: ["Bash(echo:*)"] };
  expect(await outcome(scratch(), bash("echo hel''lo"), options)).toContain("hello");
});

test.each([
  ["Bash(git push:*)", bash("true && git push")],
  ["Read(./.env)", read(".env")],
  ["Read(./.env)", bash("cat .env")],
])("the ask rule %s asks in full mode, despite an allow rule", async (rule, made) => {
  const text = await outcome(project({ ask: [rule] }), made, { permissions: "full", allow: ["bash", "read"] });
  expect(text).toMatch(/ask rule .* nobody to ask/);
});

test("a search shows no text that an ask rule covers unasked", async () => {
  const text = await outcome(project({}), call("grep", { pattern: "PRIVATE" }), { ask: ["read(secrets)"] });
  expect(text).toContain("app/(x)/a");
  expect(text).not.toContain("secrets/a");
});

test("a yes for the session answers an ask rule, and a deny rule comes first", async () => {
  const asked = [];
  const approve = ({ subject }) => asked.push(subject) && { verdict: "session" };
  const script = { "*": [[read("secrets/a")], [read(".env")], [read(".env")], ({ last }) => last] };
  const options = { places: project({}), tools: codingTools(), ask: ["read"], deny: ["read(secrets)"], approve };
  const { session } = await start(script, options);
  expect((await session.spawn({ message: "go" }).wait()).text).toContain("PRIVATE");
  expect(asked).toEqual([".env"]);
});

test("a runner that can't keep an ask rule is refused", async () => {
  const { session } = await start({}, { tools: codingTools(), ask: ["bash(git push)"], runner: "codex" });
  await expect(async () => session.spawn({ message: "go" }).wait()).rejects.toThrow("can't be held to the ask rule");
});
