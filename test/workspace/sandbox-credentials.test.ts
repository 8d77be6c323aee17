import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { systemClock } from "../../src/core/clock.ts";
import { hiddenCredentials } from "../../src/workspace/shell/sandbox/credentials.ts";
import { openJail } from "../../src/workspace/shell/sandbox/macos.ts";
import { createShell } from "../../src/workspace/shell/shell.ts";
import { setUp } from "./shell-fixture.ts";

/** Each file holds "made-up" and its own path. */
function plant(top, ...paths) {
  for (const path of paths) {
    mkdirSync(dirname(join(top, path)), { recursive: true });
    writeFileSync(join(top, path), `made-up ${path}\n`);
  }
}

const search = (...tops) => `grep -Rsh made-up ${tops.join(" ")} | cut -d' ' -f2- | LC_ALL=C sort -u`;
const lines = ({ excerpt }) => excerpt.split("\n").filter(Boolean);

test.each(["workspace", "read-only"])(
  "in %s mode stores are hidden, also new ones, and skills are not",
  async (mode) => {
    const { run, env } = setUp();
    const open = [".claude/skills/a/SKILL.md", ".codex/agents/a.toml", ".config/git/ignore", ".npmrc"];
    plant(env.HOME, ...open, ".ssh/id", ".aws/credentials", ".claude/.credentials.json", ".codex/auth.json");
    expect(lines(await run(search("~"), { mode }))).toEqual(open);
    plant(env.HOME, ".config/gh/hosts.yml", ".config/chromium/Profile 2/Cookies", ".git-credentials");
    expect(lines(await run(search("~"), { mode }))).toEqual(open);
  },
);

test("a store is hidden where a link or a variable leads", async () => {
  const { base, env, folder, workspace, data } = setUp();
  plant(base, "x/ssh/id", "x/aws", "x/one", "x/two", "x/config/gh/hosts.yml", "x/plain");
  symlinkSync(join(base, "x/ssh"), join(env.HOME, ".ssh"));
  symlinkSync(join(base, "x/aws"), join(folder("home/.aws"), "credentials"));
  symlinkSync(".azure", join(env.HOME, ".azure"));
  const moved = { KUBECONFIG: `${base}/x/one:${base}/x/two`, XDG_CONFIG_HOME: `${base}/x/config` };
  const odd = { AWS_CONFIG_FILE: "/dev/null", GNUPGHOME: base };
  await using shell = createShell({ env: { ...env, ...moved, ...odd }, hidden: [], clock: systemClock });
  const options = { workspace, mode: "workspace", signal: new AbortController().signal, file: join(data, "log") };
  expect(lines(await shell.run(`: >/dev/null; ${search("~", "../x")}`, options))).toEqual(["x/plain"]);
});

test("a blocked read names the rule that opens the store, and a broad rule opens none", async () => {
  const allow = (base) => [
    "read",
    ...["**", ".aws/**", ".ssh/known", ".kube/config"].map((path) => `read(${base}/home/${path})`),
  ];
  const { run, env } = setUp({ allow, deny: ["read(../home/.kube)"] });
  plant(env.HOME, ".aws/credentials", ".ssh/id", ".ssh/known", ".kube/config");
  expect(lines(await run(search("~")))).toEqual([".aws/credentials", ".ssh/known"]);
  expect((await run("cat ~/.ssh/id")).blocked).toEqual([expect.stringContaining(`--allow 'read(${env.HOME}/.ssh)'`)]);
  expect((await run("false")).blocked).toEqual([]);
});

test("a workspace inside a store works, and sees no more of it", async () => {
  const { run, env, workspace } = setUp();
  plant(env.HOME, ".aws/credentials", ".aws/project/a");
  const options = { workspace: { ...workspace, root: join(env.HOME, ".aws/project") } };
  expect(lines(await run(`touch b && ${search("~")}`, options))).toEqual([".aws/project/a"]);
});

test("in a workspace above a store, git sees no change", async () => {
  const { run, env, workspace } = setUp();
  plant(env.HOME, ".ssh/config", ".ssh/id", ".aws/credentials");
  const options = { workspace: { ...workspace, root: env.HOME } };
  await run("git init -q && git add .ssh/config && git commit -qm first", { ...options, mode: "full" });
  expect(lines(await run(`git status -suno; ${search(".")}`, options))).toEqual([".ssh/config"]);
});

test("a worktree hides stores too, and its copy of one", async () => {
  const { run, shell, env, root, folder } = setUp();
  const copy = { folder: folder("data/tree"), checkout: root, lenders: [] };
  for (const top of [root, copy.folder]) plant(top, "a", "ssh/id");
  plant(env.HOME, ".aws/credentials");
  symlinkSync(join(root, "ssh"), join(env.HOME, ".ssh"));
  copy.mount = await shell.mount(copy, { source: root, paths: [], scratch: folder("data/scratch") });
  const workspace = { root: copy.folder, origin: root, readable: [], writable: [], copy };
  expect(lines(await run(search("~", ".", copy.folder), { workspace }))).toEqual(["a"]);
});

test("the macOS profile denies a store, apart from what a rule opens", async () => {
  const { env, root } = setUp();
  plant(env.HOME, "Library/Keychains/login", ".ssh/known");
  const { hidden, readable } = await hiddenCredentials(env, [`read(${env.HOME}/.ssh/known)`])({ root });
  const proxy = createServer();
  onTestFinished(() => void proxy.close());
  const jail = await openJail({ bash: "/bin/bash", proxy });
  const profile = jail.wrap("true", { hidden, readable, writable: [], protected: [], sockets: [] }).argv.at(-1);
  expect(profile).toMatch(
    /deny file-read\*\n.*\/\.ssh"\)\n.*\/Keychains"\)[\s\S]*allow file-read\*\n.*\/\.ssh\/known"/,
  );
});
