import { symlinkSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { BUILTIN_ROLES } from "../../src/roles/builtin.ts";
import { loadRoles } from "../../src/roles/load.ts";
import { parseMarkdown } from "../../src/roles/markdown.ts";
import { project } from "./project.ts";

async function load(text, path = ".claude/agents/scout.md", options = {}) {
  const { roles, diagnostics } = await loadRoles({ ...project({ [`repo/${path}`]: text }), ...options });
  return { role: roles[BUILTIN_ROLES.length], notes: diagnostics.map(({ line, message }) => `${line}: ${message}`) };
}

/** `keys` start on line 3. */
const header = (keys) => `---\ndescription: Looks around\n${keys}\n---\nBe brief.\n`;
const opencode = (keys) => load(header(keys), ".opencode/agents/scout.md");
const codex = (keys) => load(`description = "Looks around"\n${keys}`, ".codex/agents/scout.toml");

test("a role can list or deny monitor_mcp", async () => {
  expect(await load(header("tools: monitor_mcp"))).toMatchObject({ role: { tools: ["monitor_mcp"] }, notes: [] });
  expect((await load(header("tools: read\ndisallowedTools: monitor_mcp"))).role.tools).toEqual(["read"]);
});

describe("Markdown roles", () => {
  const full = header(
    [
      "name: spotter",
      "tools: Read, Glob, WebFetch, Edit, mcp__docs, mcp__db__run.query",
      "disallowedTools: [Edit]",
      "model: haiku",
      "permissionMode: plan",
      "maxTurns: 7",
      "effort: High",
      "isolation: worktree",
      "reviewer: reviewer",
      "mcpServers:\n  - docs:\n      command: docs-server\n      args: [--port, 1]",
    ].join("\n"),
  );

  test.each([
    ["as written", full],
    ["with a BOM, blank lines and CRLF", `\uFEFF\n${full}`.replaceAll("\n", "\r\n")],
    ["with other spellings", full.replace("maxTurns", "MAX_STEPS").replace("disallowedTools", "Disallowed-Tools")],
  ])("maps every setting %s", async (_, text) => {
    expect(await load(text)).toEqual({
      notes: [],
      role: {
        name: "spotter",
        description: "Looks around",
        prompt: "Be brief.",
        file: expect.stringMatching(/scout\.md$/),
        tools: ["read", "find", "web_fetch", "mcp__docs__*", "mcp__db__run_query"],
        withoutTools: ["edit"],
        model: "haiku",
        permissions: "read-only",
        maxSteps: 7,
        reasoningEffort: "high",
        isolation: "worktree",
        reviewer: "reviewer",
        mcpServers: { docs: { command: "docs-server", args: ["--port", "1"] } },
      },
    });
  });

  test.each([
    ["model: inherit", undefined],
    ["tools:", []],
    ["tools: []", []],
    ['tools: ""', []],
    ["tools: *", ["*"]],
    ["tools:Read", ["read"]],
    ["\u200B\u001B[32mtools:\u00A0Read\u001B[0m", ["read"]],
    ["tools:\n\t- Read", ["read"]],
    ["tools: Read Grep # no Bash", ["read", "grep"]],
    ["tools:\n- Read\n# - Bash\n- Grep", ["read", "grep"]],
    ["tools: Bash(*)", ["bash"]],
    ["tools: Task", expect.arrayContaining(["spawn_agent", "wait_agent"])],
    ["tools:\n  read: true", ["read"]],
  ])("reads %j", async (keys, tools) => {
    const { role, notes } = await load(header(keys));
    expect([role.tools, role.model, notes]).toEqual([tools, undefined, []]);
  });

  test("loads a description with colons, a hash and examples", async () => {
    const description = [
      "Use for: bug #12. Examples:",
      "<example>",
      "Context: a crash",
      'user: "why: now?"',
      "name: not this",
      "</example>",
      "assistant: I'll look",
    ].join("\n");
    const { role, notes } = await load(`---\ndescription: ${description}\ntools: Read\n---\n`);
    expect(role).toMatchObject({ name: "scout", description, tools: ["read"] });
    expect(notes).toEqual([]);
  });

  test.each([
    ["tool: Read", 3],
    ["tolos: Read", 3],
    ["disalowedTools: Bash", 3],
    ["disallowedTools: Bsah", 3],
    ["  tools: Read", 3],
    ["tools Read", 3],
    ["**tools**: Read", 3],
    ["tools = Read", 3],
    ["tools: all except Bash", 3],
    ["tools: Bash(git log:*, Write)", 3],
    ["tools: Bash(git, Write", 3],
    ["tools: Agent(worker)", 3],
    ["tools:\n  - Read\n - Bash: [", 3],
    ["permissions: raedonly", 3],
    ["isolation: container", 3],
    ["metadata:\n  tools: Read", 3],
    ["<example>\ntools: Agent\n</example>", 4],
    ["---\nmore words\ntools: Read", 5],
  ])("gives no tools for %j, and says where", async (keys, line) => {
    const { role, notes } = await load(header(keys));
    expect(role.tools).toEqual([]);
    expect(notes).toEqual([expect.stringMatching(new RegExp(`^${line}: `))]);
  });

  test("no description hides the tools below it", async () => {
    const piece = fc.constantFrom(...`"|'|: |\n|\n  |<example>|</example>|user:|[|{|#|>|&a|word`.split("|"), "|");
    await fc.assert(
      fc.asyncProperty(fc.array(piece, { maxLength: 12 }), async (pieces) => {
        const { fields, unreadable } = await parseMarkdown(`---\ndescription: ${pieces.join("")}\ntools: Read\n---\n`);
        return unreadable.length > 0 || fields.some(({ key, value }) => key === "tools" && value === "Read");
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  test("repeated and opposed settings keep the narrowest", async () => {
    const { role } = await load(header("tools: Read, Bash\ntools: Read, Write\nreadonly: yes\npermissions: full"));
    expect(role).toMatchObject({ tools: ["read"], permissions: "read-only" });
  });

  test("denying part of a tool denies all of it, and a guard hook becomes a question", async () => {
    const { role, notes } = await load(
      header("disallowedTools: Bash(rm:*)\nhooks:\n  PreToolUse: [{ matcher: Edit }]"),
    );
    expect(role).toMatchObject({ withoutTools: ["bash"], permissions: "ask" });
    expect(notes).toHaveLength(2);
  });

  test("reports what it leaves out by line, and knows the host's tools", async () => {
    const resolveModel = () => {
      throw new Error("No key.");
    };
    const text = header("tools: lookup, WebSearch\nmodel: opus\ncolor: red\nmaxTurns: many\nreviewer: nobody");
    const { role, notes } = await load(text, undefined, { resolveModel, hostTools: ["lookup"] });
    expect([role.tools, role.model]).toEqual([["lookup"], undefined]);
    expect(notes.join("\n")).toMatch(/^3: .*WebSearch.*\n4: .*No key.*\n5: .*color.*\n6: .*maxTurns.*\n7: .*nobody/);
  });

  test.each([
    ["no header", "# Notes", /header/],
    ["an unclosed header", "---\ntools: Read", /closing/],
    ["UTF-16", Buffer.from(header(""), "utf16le"), /UTF-8/],
    ["too much text", header("") + "x".repeat(2 ** 20), /1 MiB/],
    ["disable set", header("disable: true"), /disabled/],
  ])("skips a file with %s", async (_, text, cause) => {
    expect(await load(text)).toEqual({ role: undefined, notes: [expect.stringMatching(cause)] });
  });
});

describe("opencode roles", () => {
  test.each([
    ["tools:\n  write: false\n  edit: true\n  bash: false", { withoutTools: ["bash", "write"] }],
    ['tools:\n  "*": false\n  read: true', { tools: ["read"] }],
    ["permission:\n  edit: deny\n  bash: ask", { withoutTools: ["edit", "write"], permissions: "ask" }],
    ['permission:\n  bash:\n    "*": deny\n    "git diff": allow', { withoutTools: ["bash"] }],
    ['permission:\n  bash:\n    "*": allow\n    "git push": deny', { withoutTools: ["bash"] }],
    ["tools:\n  jira_*: false", { withoutTools: ["mcp__*"] }],
    ['permissions:\n  - { action: shell, resource: "*", effect: deny }', { withoutTools: ["bash"] }],
    ["permission:\n  bash: nope", { tools: [] }],
    ["mode: subagent\nmodel: a/b#high\nsteps: 3", { model: "a/b", reasoningEffort: "high", maxSteps: 3 }],
  ])("maps %j", async (keys, expected) => {
    expect((await opencode(keys)).role).toMatchObject(expected);
  });

  test("a map leaves on the tools that it doesn't name", async () => {
    expect((await opencode("tools:\n  read: true")).role.tools).toBeUndefined();
  });
});

describe("Codex roles", () => {
  test("maps settings and servers", async () => {
    const { role, notes } = await codex(`developer_instructions = """
model = "in prose"
"""
sandbox_mode = "read-only"
model_reasoning_effort = "xhigh"
nickname_candidates = ["Ace"]
[mcp_servers.docs]
url = "http://127.0.0.1/mcp"
bearer_token_env_var = "DOCS"
enabled_tools = ["search"]
[mcp_servers.db]
enabled = false`);
    expect(role).toMatchObject({
      prompt: 'model = "in prose"',
      permissions: "read-only",
      reasoningEffort: "xhigh",
      withoutTools: ["mcp__db__*"],
      // biome-ignore lint/suspicious/noTemplateCurlyInString: expanded when it connects
      mcpServers: { docs: { tools: ["search"], headers: { Authorization: "Bearer ${DOCS}" } } },
    });
    expect(notes).toEqual([expect.stringMatching(/^7: .*nickname_candidates/)]);
  });

  test("names the line of a syntax error", async () => {
    expect(await codex("\nsandbox_mode = read-only")).toEqual({ notes: [expect.stringMatching(/^3: Skipped/)] });
  });

  test("gives no tools when the sandbox mode slipped into a table", async () => {
    expect((await codex('[mcp_servers.a]\ncommand = "a"\nsandbox_mode = "read-only"')).role.tools).toEqual([]);
  });
});

describe("finding roles", () => {
  test("without files there are the built-in roles", async () => {
    expect(await loadRoles(project())).toEqual({ roles: BUILTIN_ROLES, diagnostics: [] });
  });

  test("the nearest folder wins, then the product, and the others are reported", async () => {
    const order = [
      "repo/app/.opencode/agent/a.md",
      "repo/.covey/agents/team/A.MD",
      "repo/.claude/agents/a.md",
      "home/.covey/agents/a.md",
      "home/.config/opencode/agents/a.md",
    ];
    const { base, cwd, userHome } = project(
      Object.fromEntries([...order, ".covey/agents/b.md"].map((p) => [p, header("")])),
    );
    const { roles, diagnostics } = await loadRoles({ cwd: join(cwd, "app"), userHome });
    expect([...roles.slice(4), ...diagnostics].map(({ file }) => file)).toEqual(order.map((path) => join(base, path)));
  });

  test("no other role stands in for a broken file", async () => {
    const { roles } = await loadRoles(
      project({
        "repo/.claude/agents/one.md": "---\nname: worker\ntools: Read",
        "repo/.claude/agents/two.md": "tools: Read",
        "home/.claude/agents/two.md": header(""),
      }),
    );
    expect(roles.map(({ name }) => name)).not.toContain("two");
    expect(roles.find(({ name }) => name === "worker").tools).toEqual([]);
  });

  test("follows links in the home folder, but not out of a project or in circles", async () => {
    const places = project({ "out/a.md": header(""), "repo/.claude/agents/b.md": header("") });
    symlinkSync(join(places.base, "out/a.md"), join(places.cwd, ".claude/agents/leak.md"));
    symlinkSync(".", join(places.cwd, ".claude/agents/loop"));
    symlinkSync(join(places.base, "out"), join(places.userHome, "agents"));
    symlinkSync(".", join(places.userHome, ".covey"));
    const { roles, diagnostics } = await loadRoles(places);
    expect(roles.slice(4).map(({ name }) => name)).toEqual(["b", "a"]);
    expect(diagnostics).toMatchObject([{ message: expect.stringContaining("out of the project") }]);
  });
});
