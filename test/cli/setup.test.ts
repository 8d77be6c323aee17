import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { flagOf, parseSettings, SETTINGS } from "../../src/config/settings.ts";
import { startModelServer } from "../../src/testing/index.ts";
import { scratch, writeFiles } from "../kit.ts";
import { covey, serve } from "./covey.ts";

const doc = (name) => readFileSync(join(import.meta.dirname, "../../docs", name), "utf8");

test("bare covey lists the commands, and the manual has each", async () => {
  const { code, stdout } = await covey(scratch(), []);
  const commands = [...stdout.matchAll(/^ {2}([a-z]+) /gm)].map(([, name]) => name).filter((name) => name !== "help");
  expect(code).toBe(0);
  expect(commands).toEqual(expect.arrayContaining(["run", "resume", "demo", "flow", "doctor"]));
  for (const name of commands) expect(doc("cli.md")).toContain(`| \`covey ${name}`);
});

test("the manual's table has every setting with its flag, default and need for trust", () => {
  const documented = doc("configuration.md")
    .match(/^\| `.*/gm)
    .map((row) => row.split("|").map((cell) => cell.replace(/[`,]/g, "").trim()))
    .map(([, name, flag, usual, trust]) => [name, flag, usual, trust !== ""]);
  const defined = Object.entries(SETTINGS).map(([name, setting]) => [
    ...[name, flagOf(name), String(setting.schema.parse(undefined) ?? "")],
    "needsTrust" in setting,
  ]);
  expect(documented).toEqual(defined);
});

test("an m is minutes in a time, and millions in a count", () => {
  const typed = { toolTimeout: "5m", streamTimeout: "30s", backgroundAfter: "1,000", budget: "4.1M" };
  const values = { toolTimeout: 300, streamTimeout: 30, backgroundAfter: 1000, budget: 4_100_000 };
  expect(parseSettings(typed, flagOf)).toEqual(values);
  expect(() => parseSettings({ toolTimeout: "5k" }, flagOf)).toThrow("must be seconds");
  expect(() => parseSettings({ budget: "5h" }, flagOf)).toThrow("must be a whole number");
});

test("a key among the settings is sent to its variable, and is not repeated", () => {
  expect(() => parseSettings({ api_key: "dummy" }, String)).toThrow(/^(?!.*dummy).*ANTHROPIC_API_KEY/);
});

test("roles lists roles and faults with no key", async () => {
  const places = scratch({
    ".claude/agents/auditor.md": "---\nname: auditor\ndescription: Audits\nisolation: worktree\n---\nAudit it.\n",
    ".codex/agents/bad.toml": "name = ",
  });
  const [text, json] = await Promise.all([covey(places, ["roles"]), covey(places, ["roles", "--json"])]);
  const { roles, diagnostics } = JSON.parse(json.stdout);
  const file = join(places.cwd, ".claude/agents/auditor.md");
  expect(roles).toContainEqual({ name: "auditor", file, description: "Audits", tools: null });
  expect(diagnostics).toEqual([{ file: expect.stringContaining("bad.toml"), line: 1, message: expect.any(String) }]);
  expect(text.stdout).toMatch(
    /auditor \(.*auditor\.md\)\n {2}Audits\n {2}tools: all but.*isolation: worktree\n.*bad\.toml:1: /s,
  );
});

test("doctor passes a working set-up, and names keys without showing them", async () => {
  const { places, server } = await serve(() => "Unused.");
  places.env.OPENAI_API_KEY = "dummy-value";
  const { code, stdout } = await covey(places, ["doctor"]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/ok +keys +OPENAI_API_KEY\n/);
  expect(stdout).toContain(`${server.url} answers`);
  expect(stdout).not.toContain("dummy-value");
  expect(server.requests).toEqual([]);
});

test("doctor says what is missing, untrusted, faulty or silent", async () => {
  const gone = await startModelServer(() => "Unused.");
  await gone[Symbol.asyncDispose]();
  const bare = scratch({ ".covey/config.json": '{ "permissions": "full" }' });
  const faulty = scratch();
  writeFiles(faulty.home, { "config.json": '{ "budgt": 5 }' });
  const results = await Promise.all([
    covey({ ...bare, env: { ...bare.env, PATH: bare.env.HOME } }, ["doctor"]),
    covey(faulty, ["doctor"]),
    covey(scratch(), ["doctor", "--model", "compatible/m", "--base-url", gone.url]),
  ]);
  expect(results.map(({ code }) => code)).toEqual([1, 1, 1]);
  expect(results[0].stdout).toMatch(/warn +git .*Install git.*warn +config .*--trust.*FAIL +model +No API key/s);
  expect(results[1].stdout).toMatch(/FAIL +config .*"budgt" is not a setting\. Did you mean budget\?/);
  expect(results[2].stdout).toMatch(/FAIL +server .*doesn't answer/);
});
