/** The files that users write, as other editors save them and as people type them. */
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readProjectConfig } from "../../src/config/files.ts";
import { loadSetup } from "../../src/config/setup.ts";
import { readPlan } from "../../src/extensions/workflows/file.ts";
import { createPolicy } from "../../src/workspace/policy/policy.ts";
import { scratch } from "../kit.ts";

const header = (more) => `---\ndescription: café\n${more}\n---\n`;

/** All that is loaded from a project with these files. */
async function load(files, env = {}) {
  const places = scratch(files);
  const setup = await loadSetup({ ...places, env: { ...places.env, ...env }, trust: true });
  const plan = "flow.yaml" in files && readPlan(join(places.cwd, "flow.yaml"), { catalog: {} });
  const complaints = [...setup.warnings, ...setup.diagnostics.map(({ file, message }) => `${file}: ${message}`)];
  return { ...setup, plan, complaints };
}

describe.each([
  [".covey/config.json", '{\n"deny": ["read(café)"]}', ({ settings }) => settings.deny[0]],
  [".mcp.json", '{"mcpServers":\n{"a": {"command": "café"}}}', ({ servers }) => servers.a.command],
  [".covey/agents/a.md", header(""), ({ roles }) => roles.at(-1).description],
  [".codex/agents/a.toml", '\ndescription = "café"', ({ roles }) => roles.at(-1).description],
  [".covey/skills/a/SKILL.md", header(""), ({ skills }) => skills[0].description],
  ["AGENTS.md", "Rules\ncafé", ({ instructions }) => JSON.stringify(instructions)],
  ["flow.yaml", "nodes:\n  a: { run: café }", ({ plan }) => plan.nodes.get("a").spec.run],
])("%s", (path, text, pick) => {
  const utf16 = () => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le");

  test.each([
    ["UTF-16LE", utf16()],
    ["UTF-16BE", utf16().swap16()],
  ])("is read in %s", async (_, bytes) => {
    expect(pick(await load({ [path]: bytes }))).toMatch("café");
  });

  test("in Windows-1252 is reported with its name, line and encoding", async () => {
    const said = await load({ [path]: Buffer.from(text, "latin1") }).then(
      ({ complaints }) => complaints.join(),
      String,
    );
    expect(said).toMatch(new RegExp(`${path}.*line 2 is in Windows-1252`));
  });
});

describe("every source has one grammar", () => {
  const flow = (more) => ({ "flow.yaml": `nodes:\n  a: { run: x, ${more} }` });

  test.each(["90", "90s", "90 S", "1.5m", "1.5 minutes", "90,000ms", "0.025h"])("%j is 90 seconds", async (time) => {
    const files = { ...flow(`timeout: "${time}"`), ".covey/config.json": `{"toolTimeout": "${time}"}` };
    const { settings, plan } = await load(files, { COVEY_STREAM_TIMEOUT: time });
    expect(settings).toMatchObject({ toolTimeout: 90, streamTimeout: 90 });
    expect(plan.nodes.get("a").spec.timeout).toBe(90);
  });

  test.each(["2000", "2k", "2,000", "2_000", "2 000", "2e3"])("%j is 2000", async (number) => {
    const files = {
      "flow.yaml": `token_budget: "${number}"\nnodes: { a: { run: x } }`,
      ".covey/agents/a.md": header(`maxSteps: ${number}`),
    };
    const { settings, plan, roles } = await load(files, { COVEY_BUDGET: number });
    expect(settings.budget).toBe(2000);
    expect(plan.token_budget).toBe(2000);
    expect(roles.at(-1).maxSteps).toBe(2000);
  });

  test.each(["true", "Yes", "on", "1"])("%j is true", async (word) => {
    const files = { ...flow(`idempotent: ${word}`), ".covey/agents/a.md": header(`readonly: ${word}`) };
    const { settings, plan, roles } = await load(files, { COVEY_COORDINATOR: word });
    expect(settings.coordinator).toBe(true);
    expect(plan.nodes.get("a").spec.idempotent).toBe(true);
    expect(roles.at(-1).permissions).toBe("read-only");
  });

  test.each(["0,500", "1,5", "1,5000", "", "k"])("%j is refused rather than guessed", async (number) => {
    const loading = load({ ".covey/config.json": `{"budgetUsd": "${number}"}` });
    await expect(loading).rejects.toThrow("must be a number");
  });
});

test.each([
  ['{"deny": ["bash",]}', "no comma after the last"],
  ["{“deny”: []}", "straight double quotes"],
  ['{"deny":\u00a0[]}', "no-break spaces"],
])("the fault in the JSON %s is named", (text, cause) => {
  expect(() => readProjectConfig(scratch({ ".covey/config.json": text }).cwd, [])).toThrow(cause);
});

test("a deny rule that was pasted with a no-break space still denies", async () => {
  const policy = createPolicy({ allow: [], deny: ["bash(git\u00a0push*)"], sandboxed: async () => true });
  const scope = { mode: "full", workspace: { root: scratch().cwd, readable: [], writable: [] }, granted: [] };
  expect(await policy.rule("bash", { kind: "shell", command: "git push" }, scope)).toMatchObject({ verdict: "deny" });
});
