import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { PERMISSION_MODES } from "../../src/core/authority.ts";
import { Refusal } from "../../src/core/errors.ts";
import { createPolicy } from "../../src/workspace/policy/policy.ts";
import { scratch } from "./files-fixture.ts";

const reading = (path) => ["read", { kind: "read", path }];
const writing = (path) => ["write", { kind: "write", path }];
const running = (command, escalate) => ["bash", { kind: "shell", command, escalate }];
const connecting = (domain, tool = "web_fetch") => [tool, { kind: "network", domain }];
const calling = (mutates, ask) => ["mcp__github__Merge", { kind: "call", mutates, ask }];

function rule([tool, access], options = {}) {
  const { allow = [], deny = [], granted = [], mode = "workspace", sandbox = true } = options;
  const { workspace } = options.folder ?? scratch();
  return createPolicy({ allow, deny, sandboxed: async () => sandbox }).rule(tool, access, { mode, workspace, granted });
}
const verdict = async (call, options) => (await rule(call, options)).verdict;

describe.each([
  ["a read inside", reading("a"), "allow allow allow allow"],
  ["a read outside", reading("../outside/a [1]*"), "deny ask ask allow"],
  ["a write inside", writing("app/[id]/(a)/it's {b,c}+@!.ts"), "deny ask allow allow"],
  ["a write outside", writing("../work2/a"), "deny ask ask allow"],
  ["a protected write", writing(".covey/config.toml"), "deny ask ask allow"],
  ["a command", running("ls 'a  b' *.ts > out"), "allow ask allow allow"],
  ["a command with no sandbox", running("ls"), "deny ask ask allow", false],
  ["an escalation", running("ls", "needs the disk"), "deny ask ask allow"],
  ["a domain", connecting("example.com"), "ask ask ask allow"],
  ["a harmless call", calling(false), "allow allow allow allow"],
  ["a mutating call", calling(true), "deny ask allow allow"],
  ["a call that wants a decision", calling(false, "Costs money"), "ask ask ask allow"],
])("%s", (_, call, verdicts, sandbox = true) => {
  const inEachMode = async (options) =>
    (await Promise.all(PERMISSION_MODES.map((mode) => verdict(call, { mode, sandbox, ...options })))).join(" ");

  test("follows the mode", async () => expect(await inEachMode()).toBe(verdicts));

  test("yields to a deny rule in every mode", async () => {
    expect(await inEachMode({ deny: [call[0].toUpperCase()], allow: ["*"] })).toBe("deny deny deny deny");
  });

  if (!verdicts.includes("ask")) return;
  test("is allowed by its grant, or by its flag as typed, unless the mode denies it", async () => {
    const folder = scratch();
    const { rules, flag } = await rule(call, { mode: "ask", sandbox, folder });
    const typed = execFileSync("sh", ["-c", `set -- ${flag}; printf %s "$2"`], { encoding: "utf8" });
    expect(await inEachMode({ folder, granted: rules })).toBe(verdicts.replaceAll("ask", "allow"));
    expect(await inEachMode({ folder, allow: [typed] })).toBe(verdicts.replaceAll("ask", "allow"));
  });
});

describe("files", () => {
  test("neither a symlink nor .. leaves the workspace", () => {
    const folder = scratch({ "../outside/dir/a": "" });
    folder.link("out", "../outside/dir");
    folder.link("dangling", "../outside/new");
    folder.link("chain", "dangling");
    folder.link("up", "out/../new");
    for (const path of ["out/a", "out/new/b", "dangling", "dangling/a", "chain", "up", "x/../../outside/a", "~/a"]) {
      for (const call of [reading(path), writing(path)]) {
        expect(rule(call, { folder, allow: ["edit(**)", "read(out/**)"] }).verdict, path).toBe("ask");
      }
    }
  });

  test("readable folders can be read, but not written", () => {
    const folder = scratch();
    folder.workspace.readable.push(folder.outside);
    expect(rule(reading("../outside/a"), { folder, mode: "read-only" }).verdict).toBe("allow");
    expect(rule(writing("../outside/a"), { folder }).verdict).toBe("ask");
  });

  test("the data folder is protected where the workspace contains it, and a worktree in it is not", () => {
    const { workspace, at } = scratch();
    const scope = { mode: "workspace", workspace, granted: [] };
    const writeWith = (home) => createPolicy({ allow: [], deny: [], home }).rule(...writing("data/config.json"), scope);
    expect([at("data"), at("..")].map((home) => writeWith(home).verdict)).toEqual(["ask", "allow"]);
  });

  test("file tools can't make a git folder of another name, or change one", () => {
    const folder = scratch({ "bare/HEAD": "" });
    const paths = ["src/HEAD", "bare/config", "bare/hooks/a", "src/config", "src/hooks/a"];
    expect(paths.map((path) => rule(writing(path), { folder }).verdict).join(" ")).toBe("ask ask ask allow allow");
  });

  test("only a rule that names a protected path opens it", () => {
    const folder = scratch({ ".git/config": "[core]\r\n\thooksPath = tools/hooks\r\n" });
    folder.link("alias", ".git");
    folder.link(".claude", "shared");
    const paths = [".COVEY/a", ".Mcp.json", "sub/.git/HEAD", "alias/hooks/a", ".husky/a", "tools/hooks/a", "shared/a"];
    for (const path of paths) {
      expect(rule(writing(path), { folder, allow: ["edit", "edit(**)"] }).verdict, path).toBe("ask");
    }
    expect(rule(writing(".covey/roles/a"), { folder, allow: ["edit(.covey/roles/**)"] }).verdict).toBe("allow");
    expect(rule(writing(".gitignore"), { folder }).verdict).toBe("allow");
  });

  test.each([
    ["edit(src/**)", "src/a/.b", "lib/src/a"],
    ["Write(src/)", "src/a", "src2/a"],
    ["edit(*.md)", "docs/a.md", "../outside/a.md"],
    ["edit(./*.md)", "a.md", "docs/a.md"],
    ["edit(../outside/**)", "../outside/a", "../a"],
  ])("%s allows %s but not %s", (text, covered, other) => {
    const verdicts = [covered, other].map((path) => rule(writing(path), { mode: "ask", allow: [text] }).verdict);
    expect(verdicts).toEqual(["allow", "ask"]);
  });

  test("a read denial covers every name of a file, edits, and commands that name it", async () => {
    const folder = scratch({ ".env": "", "real/key": "" });
    folder.link("alias", ".env");
    folder.link("keys", "real");
    const options = { folder, mode: "full", deny: ["read(.env)", "read(keys/*)", "edit(*.lock)"] };
    for (const path of [".env", ".ENV", "sub/.env", "alias", "../outside/.env", "keys/key", "real/key"]) {
      expect([rule(reading(path), options).verdict, rule(writing(path), options).verdict], path).toEqual([
        "deny",
        "deny",
      ]);
    }
    for (const line of ["cat '.env'", "wc < alias", "echo > a.lock"]) {
      expect(await verdict(running(line), options), line).toBe("deny");
    }
    expect(await verdict(running("cat .env.example a.lock"), options)).toBe("allow");
  });
});

describe("commands", () => {
  const allowing = { sandbox: false, allow: ["bash(npm test*)", "Bash(git status *)", "bash(CI=1 make)"] };

  test.each([
    "npm test",
    "npm   test -- 'a; b' \"$HOME\" *.ts",
    "git status && npm test 2>&1 >/dev/null",
    "npm test $(git status -s)",
    "npm test <<'E'\n$(evil)\nE",
    "CI=1 make # evil",
  ])("an allow rule covers %j", async (line) => expect(await verdict(running(line), allowing)).toBe("allow"));

  test.each([
    ...["&& evil", "; evil", "| evil", "& evil", "\nevil", "$(evil)", "`evil`", '"a $(evil)"', "<(evil)", ">(evil)"],
    ...["<<E\n$(evil)\nE", "<<E\n`evil`\nE", "<<< $(evil)", "> file", ">& file", "&>> file", "< file", "<> file"],
    ...[
      "{a,$(evil)}",
      "$((a[$(evil)]))",
      "$[x]",
      "$\x7bx:-$(evil)}",
      "$\x7bx@P}",
      "`echo \\`evil\\``",
      "'open",
      "$(if)",
    ],
    ...["{PATH}>/dev/null", "@(a|$(evil))", "[$(evil)]", "x=$(evil)"],
  ])("no allow rule covers npm test %j", async (rest) => {
    expect(await verdict(running(`npm test ${rest}`), allowing)).toBe("ask");
  });

  test.each([
    "NODE_OPTIONS=-r./evil npm test",
    "PATH=.; npm test",
    "for PATH in .; do npm test; done",
    "npm() { git status; }; npm test",
    "'npm test/../evil'",
    "./npm test",
    "sudo npm test",
    "> file",
  ])("no allow rule covers %j", async (line) => expect(await verdict(running(line), allowing)).toBe("ask"));

  const denying = { mode: "full", allow: ["bash"], deny: ["bash(rm)", "bash(git push*)"] };

  test.each([
    ...[
      "rm a",
      "/bin/rm a",
      "'r'\"m\" a",
      "\\rm a",
      "$'\\x72m' a",
      "A=1 rm a",
      "ls; (rm a)",
      "echo $(rm a)",
      "$D/rm a",
    ],
    ...["env -i A=1 rm a", "sudo -u me nice rm a", "ls | xargs -n 1 rm", "find . -exec rm {} +", "time rm a"],
    ...["sh -c 'rm a'", "sudo bash -lc \"sh -c 'rm a'\"", "eval 'rm a'", "bash <<E\nrm a\nE", "env -S 'rm a'"],
    ...["f() { rm a; }", "git -C dir --no-pager push", "git  'push' origin", "cat <<E\n$(rm a)\nE"],
  ])("a deny rule sees through %j", async (line) => expect(await verdict(running(line), denying)).toBe("deny"));

  test.each(["echo rm a", "rmdir a", "git commit -m push", "[ -f a ] && sh run.sh", "for f in *; do wc $f; done"])(
    "a deny rule leaves %j alone",
    async (line) => expect(await verdict(running(line), denying)).toBe("allow"),
  );

  test.each(["$X a", "{rm,a}", "/bin/r? a", "cat a | sh", "ls 'open", 'eval "$X"', `${"(".repeat(5000)}ls`])(
    "with deny rules, a line that can't be checked asks (%#)",
    async (line) => expect(await verdict(running(line), denying)).toBe("ask"),
  );

  test("escalation needs a rule of its own", async () => {
    const call = running("npm test", "why");
    expect(await verdict(call, { allow: ["*", "bash", "bash(npm test)"], granted: ["bash(npm test)"] })).toBe("ask");
    expect(await verdict(call, { allow: ["escalate(npm *)"] })).toBe("allow");
    expect(await verdict(call, { mode: "full", deny: ["escalate"] })).toBe("deny");
    expect(await verdict(call, { allow: ["escalate"], deny: ["bash(npm *)"] })).toBe("deny");
  });

  test("a star in a granted command widens nothing", async () => {
    const { rules, flag } = await rule(running("rm *"), { mode: "ask" });
    expect(flag).toBe("--allow 'bash(rm \\*)'");
    expect(await verdict(running("rm -r src"), { mode: "ask", granted: rules, allow: ["bash(rm \\*)"] })).toBe("ask");
  });
});

test("one form of rule governs the network, for web_fetch and the sandbox", () => {
  const options = {
    allow: ["bash", "WebFetch(*.Example.com)", "web_fetch(bücher.example)"],
    deny: ["web_fetch(bad.example.com)"],
  };
  const domains = ["a.example.com", "xn--bcher-kva.example", "BAD.example.com.", "a.example.com.test", "aexample.com"];
  for (const tool of ["web_fetch", "bash"]) {
    const verdicts = domains.map((domain) => rule(connecting(domain, tool), options).verdict);
    expect(verdicts).toEqual(["allow", "allow", "deny", "ask", "ask"]);
  }
});

test("a star in a tool's name covers a family of tools", () => {
  expect(rule(calling(true), { mode: "ask", allow: ["mcp__github__*"] }).verdict).toBe("allow");
  expect(rule(calling(true), { mode: "ask", allow: ["mcp__gitlab__*"] }).verdict).toBe("ask");
});

test.each(["git push", "git push origin main"])("a deny rule that ends in :* covers %s", async (command) => {
  expect(await verdict(running(command), { deny: ["Bash(git push:*)"] })).toBe("deny");
});

test("an MCP server's name covers all its tools, and no other server's", () => {
  expect(rule(calling(true), { mode: "full", deny: ["mcp__github"] }).verdict).toBe("deny");
  expect(rule(calling(true), { mode: "ask", allow: ["mcp__git"] }).verdict).toBe("ask");
});

test.each(["", "bash(ls", "bash()", "npm test", "bash(a),bash(b)", "mcp__a(b)", "web_fetch(https://a.example)"])(
  "the malformed rule %j is refused",
  (text) => expect(() => createPolicy({ allow: [], deny: [text], sandboxed: async () => true })).toThrow(Refusal),
);
