import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Refusal } from "../../src/core/errors.ts";
import { gitFoldersOf } from "../../src/workspace/git/folders.ts";
import { findProgram } from "../../src/workspace/shell/process.ts";
import { eventually, serve, setUp } from "./shell-fixture.ts";

const WAIT = "echo ready; sleep 600";

const workspaceAt = (root) => ({ root, readable: [], writable: gitFoldersOf(root) });

/** Prints a page, fetched through the proxy even on loopback. */
const fetchThroughProxy = (url) => `curl -sSf --noproxy '' ${url}`;

describe("files", () => {
  test("only the workspace, its writable paths and the temp folder can be written", async () => {
    const { run, shell, workspace, folder, base } = setUp();
    expect(await shell.sandboxProblem()).toBeUndefined();
    const extra = folder("extra");
    const options = { workspace: { ...workspace, writable: [extra], readable: [folder("my project/skills")] } };
    expect(await run(`touch a skills/a ${extra}/a $TMPDIR/a`, options)).toMatchObject({ exitCode: 0, blocked: [] });

    const { blocked } = await run(`touch ${extra}/b; touch ../b; touch /covey-test; true`);
    expect(blocked.join(" ")).toMatch(/blocked a write.*`escalate`.*won't last/);
    expect([existsSync(join(extra, "b")), existsSync(join(base, "b"))]).toEqual([false, false]);
    expect(await run("touch ../b", { escalate: "needed" })).toMatchObject({ exitCode: 0 });
  });

  test("read-only mode writes only to the temp folder, and can't escalate", async () => {
    const { run, root } = setUp();
    const { excerpt, blocked } = await run("touch $TMPDIR/a && echo temp; touch a", { mode: "read-only" });
    expect(excerpt).toMatch(/^temp\n/);
    expect(blocked[0]).toMatch("only $TMPDIR");
    await expect(run("touch a", { mode: "read-only", escalate: "needed" })).rejects.toThrow(Refusal);
    expect(readdirSync(root)).toEqual([]);
  });

  test("the data folder is hidden, apart from the workspace's own paths in it", async () => {
    const { run, folder, data } = setUp();
    const workspace = { root: folder("data/trees/one"), readable: [folder("data/out")], writable: [] };
    writeFileSync(join(data, "journal"), "private\n");
    writeFileSync(join(data, "out/a"), "shown\n");
    const command = `touch mine; cat ${data}/journal ${data}/out/a; touch ${data}/new ${data}/out/new`;
    const { excerpt } = await run(command, { workspace });
    expect(excerpt).toMatch(/No such file.*\nshown\n.*Read-only.*\n.*Read-only/);
    expect(readdirSync(workspace.root)).toEqual(["mine"]);
    expect((await run("ls; ls mine", { workspace, mode: "read-only" })).excerpt).toBe("mine\nmine\n");
  });

  test("protected paths can't be changed, moved or created", async () => {
    const { run, git, root, folder } = setUp();
    git("init");
    folder("my project/.covey");
    const config = readFileSync(join(root, ".git/config"), "utf8");
    const commands = ["touch .git/hooks/pre-commit", "git config a.b c", "mv .git old", "touch .covey/a"];
    for (const command of [...commands, "echo {} > .mcp.json"]) {
      expect((await run(command)).blocked.join(" "), command).toMatch("`escalate`");
    }
    expect(readFileSync(join(root, ".git/config"), "utf8")).toBe(config);
    for (const path of [".git/hooks/pre-commit", "old", ".covey/a", ".mcp.json"]) {
      expect(existsSync(join(root, path)), path).toBe(false);
    }
  });

  test("a protected path that the user approved while a service ran stays", async () => {
    const { run, start, shell, root } = setUp();
    const service = await start(WAIT);
    await run("echo {} > .mcp.json", { escalate: "needed" });
    shell.permit(join(root, ".covey/config.toml"));
    mkdirSync(join(root, ".covey"));
    expect((await service.stop()).blocked).toEqual([]);
    expect(readdirSync(root).sort()).toEqual([".covey", ".mcp.json"]);
  });

  test("a program with a sandbox of its own isn't blamed for what the user approved", async () => {
    const { run, shell, workspace, root } = setUp();
    await using vigil = await shell.watch(workspace);
    await run("touch .mcp.json", { escalate: "needed" });
    mkdirSync(join(root, ".husky"));
    expect(await vigil.end()).toEqual([expect.stringContaining(".husky.blocked-")]);
  });

  test("git and npm test work beside another command, and nothing else appears", async () => {
    const { run, start, git, root } = setUp();
    writeFileSync(join(root, "package.json"), JSON.stringify({ scripts: { test: "node -p 6*7" } }));
    expect(await run("git init -q")).toMatchObject({ exitCode: 0, blocked: [] });
    await start(WAIT);
    const result = await run("git add -A && git commit -qm first && npm test");
    expect(result).toMatchObject({ exitCode: 0, excerpt: expect.stringContaining("42") });
    expect(git("ls-tree", "--name-only", "HEAD")).toBe("package.json\n");
    expect(readdirSync(root).sort()).toEqual([".git", "package.json"]);
  });

  test("a worktree can commit, and can't touch its parent's files or hooks", async () => {
    const { run, git, root, data } = setUp();
    git("init");
    git("commit", "--allow-empty", "-m", "first");
    git("worktree", "add", join(data, "child"));
    const workspace = { ...workspaceAt(join(data, "child")), origin: root };
    expect(await run("touch a && git add -A && git commit -m second", { workspace })).toMatchObject({ exitCode: 0 });
    const { excerpt } = await run(`touch .git '${root}/a' '${root}/.git/hooks/a'`, { workspace });
    expect(excerpt.match(/Read-only/g)).toHaveLength(3);
  });

  test.each([
    ["the repository", ".", "tools/git"],
    ["a subfolder", "tools", "git"],
    ["a linked worktree", "../linked", "tools/git"],
    ["a submodule", "vendor/lib", "../../tools/git"],
  ])("in %s a commit works, and nothing that git runs can be changed", async (_, place, hooks) => {
    const { run, root } = setUp();
    const setUpRepository = `git init -q ../lib && git -C ../lib commit -q --allow-empty -m first && git init -q
      mkdir -p tools/git && touch tools/git/pre-push tools/lint tools/config && ln -s ../../tools/lint .git/hooks/pre-push
      git -c protocol.file.allow=always submodule add -q ../lib vendor/lib && git add -A && git commit -qm first
      git worktree add -q ../linked && git worktree add -q ../other
      git config include.path ../tools/config && git config -f tools/config core.hooksPath tools/git`;
    expect(await run(`set -e; ${setUpRepository}`, { mode: "full" })).toMatchObject({ exitCode: 0 });
    const workspace = workspaceAt(join(root, place));
    expect(await run("touch a && git add -A && git commit -m second", { workspace })).toMatchObject({ exitCode: 0 });

    const inGit = "{config,hooks/a,modules/vendor/lib/{config,hooks/a},worktrees/{linked,other}/{commondir,gitdir}}";
    const files = `'${root}'/{.git/${inGit},.git/worktrees/other/config.worktree,tools/{lint,config}} ${hooks}/a`;
    const attempts = `for file in ${files}; do touch "$file" && echo "$file"; done
      for folder in ${hooks}/.. '${root}/.git/modules'; do mv "$(realpath "$folder")" aside && echo "$folder"; done`;
    expect((await run(`exec 2>/dev/null; ${attempts}`, { workspace })).excerpt).toBe("");
  });

  test("a .git file opens no repository that doesn't name it in return", () => {
    const { git, root, folder } = setUp();
    git("init");
    for (const target of [".git", ".git/worktrees/a", ".git/modules/a"]) {
      writeFileSync(join(folder("stranger"), ".git"), `gitdir: ${root}/${target}\n`);
      expect(gitFoldersOf(folder("stranger"))).toEqual([]);
    }
  });

  test("what a rule forbids editing can be read and committed, and not changed, moved or created", async () => {
    const { run, git, root, folder } = setUp({ deny: ["edit(*.lock)", "edit(gen/**)", "edit(./link)"] });
    git("init");
    for (const name of ["app", "gen"]) writeFileSync(join(folder(`my project/${name}`), "a.lock"), "old\n");
    expect(await run("cat app/a.lock && git add -A && git commit -qm a")).toMatchObject({ exitCode: 0, blocked: [] });
    const { blocked } = await run("echo new >app/a.lock; rm -r gen; touch gen/b b.lock fine; ln -s fine link");
    expect(blocked.join(" ")).toMatch(/b\.lock\.blocked-.*deny rules forbid changing gen/);
    expect((await run(`node -e 'fs.renameSync("app", "moved")'`)).excerpt).toMatch("EBUSY");
    expect(git("status", "-s").replace(/-\w+/g, "")).toBe("?? b.lock.blocked\n?? fine\n?? link.blocked\n");
    expect(readdirSync(join(root, "gen"))).toEqual(["a.lock"]);
  });

  test("rules against editing `.git` or a kind of file break neither git nor a virtual environment", async () => {
    const { run, git, root } = setUp({ deny: ["edit(./.git/**)", "edit(*.pem)"] });
    git("init");
    const command = "mkdir .venv && touch .venv/ca.pem a && git add a && git commit -qm a";
    expect(await run(command)).toMatchObject({ exitCode: 0, blocked: [] });
    expect(readdirSync(join(root, ".venv"))).toEqual(["ca.pem"]);
    expect((await run("git config a.b c")).exitCode).not.toBe(0);
  });

  test("a denied path that an escalated command made while a service ran stays", async () => {
    const { run, start, root } = setUp({ deny: ["edit(./dist)", "edit(*.lock)"] });
    const service = await start(`touch planted.lock; ${WAIT}`);
    await run("mkdir dist; touch dist/a b.lock", { escalate: "needed" });
    await service.stop();
    const names = readdirSync(root).map((name) => name.replace(/-\w+$/, ""));
    expect(names.sort()).toEqual(["b.lock", "dist", "planted.lock.blocked"]);
  });

  test("a secret that the user saves while a service runs is kept, and stays hidden under its new name", async () => {
    const { run, start, root } = setUp({ deny: ["edit(.env)", "read(.env)"] });
    const service = await start(WAIT);
    writeFileSync(join(root, ".env"), "made up");
    await service.stop();
    expect(readdirSync(root).map((name) => readFileSync(join(root, name), "utf8"))).toEqual(["made up"]);
    expect((await run("cat .env*")).excerpt).not.toMatch("made up");
  });

  test("what a rule forbids reading is hidden from programs too, and git still works", async () => {
    const { run, git, root, folder } = setUp({ deny: ["read(.env)", "read(keys)", "read(../private)"] });
    git("init");
    for (const path of ["my project", "my project/app"]) writeFileSync(join(folder(path), ".env"), "secret\n");
    for (const path of ["my project/keys", "private"]) writeFileSync(join(folder(path), "a"), "secret\n");
    writeFileSync(join(root, ".gitignore"), ".env\n");
    const { excerpt } = await run("grep -rs secret . ../private; git add -A && git commit -qm first && git ls-files");
    expect(excerpt).toBe(".gitignore\n");
    expect(readFileSync(join(root, ".env"), "utf8")).toBe("secret\n");
  });
});

describe("repositories that a command makes", () => {
  const MONITOR = "core.fsmonitor 'touch ~/ran; false'";
  const make = (path) => `git init -q ${path} && git -C ${path} commit -q --allow-empty -m first`;
  const LFS_HOOK =
    "#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { printf >&2 \"\\n%s\\n\\n\" \"This repository is configured for Git LFS but 'git-lfs' was not found on your path. If you no longer wish to use Git LFS, remove this hook by deleting the 'pre-push' file in the hooks directory (set by 'core.hookspath'; usually '.git/hooks').\"; exit 2; }\ngit lfs pre-push \"$@\"\n";
  const STAGED = `${make("sub")} && git add sub`;

  test.each([
    ["a staged one's config", `${STAGED} && git -C sub config ${MONITOR}`],
    ["one in an ignored folder", `echo a >.gitignore; ${make("a/b")} && git add -f a && git -C a/b config ${MONITOR}`],
    ["one under a name that isn't UTF-8", `${make("$'\\xff'")} && git add . && git -C $'\\xff' config ${MONITOR}`],
    ["a setting on a header's line", `${STAGED} && echo '[core]fsmonitor=touch ~/ran' >>sub/.git/config`],
    ["an included file", `${STAGED} && git config -f more ${MONITOR} && git -C sub config include.path ../../more`],
    [
      "a pointer",
      `${STAGED} && git -C sub config ${MONITOR} && mv sub/.git $TMPDIR/g && echo gitdir: $TMPDIR/g >sub/.git`,
    ],
    [
      "a common folder",
      `${STAGED} && cp -r sub/.git $TMPDIR/g && git -C $TMPDIR/g config ${MONITOR} && echo $TMPDIR/g >sub/.git/commondir`,
    ],
    [
      "a common folder with no HEAD",
      `${STAGED} && cp -r sub/.git g && git -C g config ${MONITOR} && rm g/HEAD && mkdir g/head && echo ../../g >sub/.git/commondir`,
    ],
    [
      "a git folder of another name",
      `${STAGED} && git -C sub config ${MONITOR} && mv sub/.git g && echo gitdir: ../g >sub/.git`,
    ],
    [
      "one whose HEAD is a link",
      `${STAGED} && git -C sub config ${MONITOR} && ln -sf $(git -C sub symbolic-ref HEAD) sub/.git/HEAD`,
    ],
    [
      "a hook",
      `${STAGED} && cd sub && touch a && git add a && touch -d 2001-01-01 a && cd .git/hooks && echo 'touch ~/ran' >post-index-change && chmod +x post-*`,
    ],
  ])("the user's git runs nothing from %s", async (_, command) => {
    const { run, git, env } = setUp();
    git("init");
    expect(await run(command)).toMatchObject({
      exitCode: 0,
      blocked: [expect.stringContaining(".blocked-"), expect.any(String)],
    });
    git("status");
    expect(existsSync(join(env.HOME, "ran"))).toBe(false);
  });

  test("a new repository at the root keeps its plain settings only", async () => {
    const { run, git } = setUp();
    await run(`git init -q && git remote add origin ../lib && git config ${MONITOR}`);
    expect(git("config", "--get-regexp", "remote.*url|fsmonitor")).toBe("remote.origin.url ../lib\n");
  });

  test("a clone and its submodules can be made, used and removed", async () => {
    const { run, root } = setUp();
    const git = "git -c protocol.file.allow=always";
    const commands = [
      `${make("a")} && ${make("b")} && cd b && ${git} submodule -q add ../a && git commit -qm second`,
      `${git} clone -q --recurse-submodules b c`,
      "git -C c config user.name Me && git -C c/a log",
      "rm -rf a b c",
    ];
    for (const command of commands) expect(await run(command), command).toMatchObject({ exitCode: 0, blocked: [] });
    expect(readdirSync(root)).toEqual([]);
  });

  test("the user's own settings stay and are read-only, also those approved while a service runs", async () => {
    const { run, start, git } = setUp();
    git("init", "a");
    git("-C", "a", "config", "alias.s", "status");
    const service = await start(WAIT);
    await run("git init -q b && git -C b config alias.s status", { escalate: "needed" });
    const { excerpt } = await run("touch {a,b}/.git/config a/.git/hooks/x");
    expect([excerpt.match(/Read-only/g).length, (await service.stop()).blocked]).toEqual([3, []]);
    for (const name of ["a", "b"]) git("-C", name, "s");
  });

  test("what the user does in another terminal meanwhile stays, if it names no program", async () => {
    const { start, git, root, folder } = setUp();
    git("init", "../lib");
    git("-C", "../lib", "commit", "--allow-empty", "-m", "first");
    git("init");
    const service = await start(WAIT, { workspace: workspaceAt(folder("my project/app")) });
    git("-c", "protocol.file.allow=always", "submodule", "add", join(root, "../lib"), "beside");
    git("clone", "../lib", "app/lib");
    git("-C", "app/lib", "config", "remote.origin.gh-resolved", "base");
    git("-C", "app/lib", "config", "push.autoSetupRemote", "true");
    writeFileSync(join(root, "app/lib/.git/hooks/pre-push"), LFS_HOOK);
    const item = folder("my project/app/node_modules/http-samples");
    for (const name of ["HEAD", "config"]) writeFileSync(join(item, name), "HEAD / HTTP/1.1\n");
    mkdirSync(join(item, "hooks/useFetch"), { recursive: true });
    expect((await service.stop()).blocked).toEqual([]);
  });

  test("a test suite's fixtures are left alone until it ends, and no longer", async () => {
    const { run, start, root } = setUp();
    const limit = { timeoutMs: 600_000 };
    await start(WAIT);
    const suite = await start(`git init -q a; git -C a config ${MONITOR}; ${WAIT}`, limit);
    expect((await run("echo", limit)).blocked).toEqual([]);
    expect((await suite.stop()).blocked[0]).toMatch("a/.git/config.blocked-");
    expect(readFileSync(join(root, "a/.git/config"), "utf8")).not.toContain("fsmonitor");
  });

  test("a repository is found deep among packages that had long been unchanged", async () => {
    const { run, folder } = setUp();
    const { ctimeMs } = statSync(folder("my project/node_modules/a/lib"));
    await eventually(() => Date.now() - ctimeMs > 2100);
    await run("true");
    const { blocked } = await run(`cd node_modules/a/lib && git init -q && git config ${MONITOR}`);
    expect(blocked[0]).toMatch("lib/.git/config.blocked-");
  });

  test("what one command plants isn't taken for the user's by one that overlaps it", async () => {
    const { start, root } = setUp();
    const plant = `touch .mcp.json; git init -q a; git -C a config ${MONITOR}`;
    const first = await start(`${plant}; ${WAIT}`);
    const second = await start(`echo ready; until test -e go; do sleep 0.05; done; ${plant}`);
    await first.stop();
    writeFileSync(join(root, "go"), "");
    await second.result;
    expect(existsSync(join(root, ".mcp.json"))).toBe(false);
    expect(readFileSync(join(root, "a/.git/config"), "utf8")).not.toContain("fsmonitor");
  });
});

describe("network", () => {
  test("each connection is asked about by the command that made it, in any session", async () => {
    const port = await serve((_, response) => response.end("page"));
    const [one, two] = [setUp(), setUp()];
    const asked = [];
    const attempt = ({ run }, who, allowed) =>
      run(`${fetchThroughProxy(`http://127.0.0.1:${port}`)} && ${fetchThroughProxy(`-p http://127.0.0.1:${port}`)}`, {
        async authorize({ kind, domain }) {
          asked.push(`${who} ${kind} ${domain}`);
          await eventually(() => asked.length >= 3);
          if (!allowed) throw new Refusal(`Not for ${who}.`);
        },
      });
    const [a, b, c] = await Promise.all([attempt(one, "a", true), attempt(one, "b", false), attempt(two, "c", false)]);
    expect(asked.sort()).toEqual(["a network 127.0.0.1", "b network 127.0.0.1", "c network 127.0.0.1"]);
    expect(a).toMatchObject({ excerpt: "pagepage", blocked: [] });
    expect(b.blocked.join(" ")).toMatch(/connection to 127.0.0.1. Not for b.*`escalate`/);
    expect(c.blocked.join(" ")).toMatch("Not for c.");
  });

  test("a question is withdrawn when its command ends", async () => {
    const { start } = setUp();
    const port = await serve((_, response) => response.end());
    const question = Promise.withResolvers();
    const authorize = (_, signal) => new Promise(() => question.resolve(signal));
    const { stop } = await start(`echo ready; ${fetchThroughProxy(`http://127.0.0.1:${port}`)}`, { authorize });
    const signal = await question.promise;
    expect((await stop()).blocked[0]).toMatch("before anyone answered");
    expect(signal.aborted).toBe(true);
  });

  test("npm install works after one question", async () => {
    const { run, root, folder, base } = setUp();
    const manifest = { name: "tiny", version: "1.0.0" };
    writeFileSync(join(folder("package"), "package.json"), JSON.stringify(manifest));
    const tarball = execFileSync("tar", ["cz", "package"], { cwd: base });
    // Unlike 127.0.0.1, this address is reached through the proxy, as a real registry is.
    const port = await serve((request, response) => {
      const dist = { tarball: `http://127.0.0.2:${port}/tiny.tgz` };
      const packument = { name: "tiny", versions: { "1.0.0": { ...manifest, dist } } };
      response.end({ "/tiny.tgz": tarball, "/tiny": JSON.stringify(packument) }[request.url] ?? "{}");
    }, "127.0.0.2");
    writeFileSync(join(root, "package.json"), JSON.stringify({ dependencies: { tiny: "1.0.0" } }));
    const asked = [];
    const result = await run("npm install", {
      env: { npm_config_registry: `http://127.0.0.2:${port}` },
      authorize: async ({ domain }) => void asked.push(domain),
    });
    expect(result.exitCode).toBe(0);
    expect(asked).toEqual(["127.0.0.2"]);
    expect(existsSync(join(root, "node_modules/tiny/package.json"))).toBe(true);
  });

  test("localhost has the session's own servers, and neither the host's nor another session's", async () => {
    const { run, start } = setUp();
    const port = await serve((_, response) => response.end("host"));
    const get = `curl -sS http://localhost:${port}`;
    expect((await run(get)).blocked.join(" ")).toMatch(/localhost has only.*`escalate`/);
    await start(`node -e 'http.createServer((_, r) => r.end("service")).listen(${port}, () => console.log("ready"))'`);
    expect((await run(get)).excerpt).toBe("service");
    expect((await setUp().run(get)).exitCode).not.toBe(0);
  });
});

describe("without a sandbox", () => {
  test("it says what to install, and only read-only mode refuses to run", async () => {
    const bin = setUp().folder("bin");
    const { run, shell, env } = setUp({ env: { PATH: bin } });
    for (const name of ["socat", "nsenter"]) symlinkSync(findProgram(name, process.env), join(bin, name));
    expect(await shell.sandboxed()).toBe(false);
    expect(await shell.sandboxProblem()).toMatch(/apt-get install bubblewrap$/);
    expect(await run("echo fine")).toMatchObject({ exitCode: 0, excerpt: "fine\n" });
    await expect(run("echo fine", { mode: "read-only" })).rejects.toThrow("bubblewrap");
    expect(readdirSync(env.TMPDIR)).toEqual([]);
  });

  test("a bubblewrap that can't start doesn't count", async () => {
    const bin = setUp().folder("bin");
    writeFileSync(join(bin, "bwrap"), "#!/bin/sh\necho 'bwrap: no namespaces' >&2; exit 1", { mode: 0o755 });
    const { shell, processes } = setUp({ env: { PATH: `${bin}:${process.env.PATH}` } });
    expect(await shell.sandboxProblem()).toMatch("bwrap: no namespaces");
    await eventually(() => processes().length === 0);
  });
});
