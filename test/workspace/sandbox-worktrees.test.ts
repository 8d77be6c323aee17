import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { serve, setUp } from "./shell-fixture.ts";

function write(top, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(top, path)), { recursive: true });
    writeFileSync(join(top, path), text);
  }
}

/** A checkout with packages, and a way to make worktrees of it. */
function setUpCheckout(options) {
  const kit = setUp(options);
  const { folder, shell } = kit;
  const checkout = folder("a, b: ü\\c");
  write(checkout, {
    "src/a": "user\n",
    "app/a": "user\n",
    "app/node_modules/p/index": "inner\n",
    "node_modules/p/index": "package\n",
    notes: "private\n",
    ".git/objects/pack": "objects\n",
  });

  function copyOf(name) {
    const top = folder(`data/${name}/tree`);
    write(top, { "src/a": `${name}\n`, "app/a": `${name}\n` });
    const lender = { real: join(checkout, ".git"), alias: join(folder(`data/${name}/lenders`), "0") };
    if (!existsSync(lender.alias)) symlinkSync(lender.real, lender.alias);
    const copy = { folder: top, checkout, lenders: [lender] };
    return {
      top,
      copy,
      alias: lender.alias,
      workspace: { root: top, origin: checkout, readable: [], writable: [], copy },
    };
  }

  async function mounted(name = "child", layer = {}) {
    const tree = copyOf(name);
    const scratch = folder(`data/${name}/scratch`);
    const paths = ["node_modules", "app/node_modules"];
    const mount = await shell.mount(tree.copy, { source: checkout, paths, scratch, ...layer });
    tree.copy.mount = mount;
    const run = (command, more) => kit.run(command, { workspace: tree.workspace, ...more });
    return { ...tree, scratch, mount, run, output: async (...args) => (await run(...args)).excerpt };
  }
  return { ...kit, checkout, copyOf, mounted };
}

describe("a mounted worktree", () => {
  test("a command sees it at the checkout's path, with the layer's paths and nothing else of the user's", async () => {
    const { checkout, mounted } = setUpCheckout();
    const { output, top } = await mounted();
    expect(await output("pwd")).toBe(`${checkout}\n`);
    expect(await output("ls -A; cat src/a {.,app}/node_modules/p/index")).toBe(
      "app\nnode_modules\nsrc\nchild\npackage\ninner\n",
    );
    expect(await output(`cat ${top}/src/a ${top}/node_modules/p/index`)).toBe("child\npackage\n");
  });

  test("a command starts in the same subfolder as the session", async () => {
    const { checkout, mounted } = setUpCheckout();
    const { output, workspace, top } = await mounted();
    const inner = { ...workspace, root: join(top, "app") };
    expect(await output("touch b && pwd", { workspace: inner })).toBe(`${checkout}/app\n`);
  });

  test("writes land in its real folder, and the checkout stays as it was", async () => {
    const { checkout, mounted } = setUpCheckout();
    const { run, top } = await mounted();
    const command =
      "echo more >> node_modules/p/index && rm -rf app/node_modules && node -e 'fs.renameSync(`src`, `lib`)'";
    expect(await run(command)).toMatchObject({ exitCode: 0, blocked: [] });
    expect(readFileSync(join(top, "node_modules/p/index"), "utf8")).toBe("package\nmore\n");
    expect(readdirSync(top).sort()).toEqual(["app", "lib", "node_modules"]);
    expect(readFileSync(join(checkout, "node_modules/p/index"), "utf8")).toBe("package\n");
    expect(existsSync(join(checkout, "app/node_modules/p/index"))).toBe(true);
  });

  test("what the user adds later shows only inside the layer's paths", async () => {
    const { checkout, mounted } = setUpCheckout();
    const { output } = await mounted();
    const look = "ls new app/new node_modules/new 2>/dev/null";
    await output(look);
    write(checkout, { new: "", "app/new": "", "node_modules/new": "" });
    expect(await output(look)).toBe("node_modules/new\n");
  });

  test("a file that is replaced in its real folder is seen by the next command", async () => {
    const { mounted } = setUpCheckout();
    const { output, top } = await mounted();
    await output("cat src/a");
    write(top, { next: "merged\n" });
    renameSync(join(top, "next"), join(top, "src/a"));
    expect(await output("cat src/a")).toBe("merged\n");
  });

  test("this process and other programs reach the same files", async () => {
    const { mounted } = setUpCheckout();
    const { output, mount, top } = await mounted();
    writeFileSync(join(mount.top, "node_modules/p/new"), "new\n");
    expect(await output("cat node_modules/p/new")).toBe("new\n");
    const [program, ...args] = [...mount.enter, "ls", join(top, "node_modules/p")];
    expect(execFileSync(program, args, { encoding: "utf8" })).toBe("index\nnew\n");
  });

  test("it can be mounted again, with its changes and other paths", async () => {
    const { mounted } = setUpCheckout();
    const first = await mounted();
    await first.run("echo changed > node_modules/p/index");
    await first.mount[Symbol.asyncDispose]();
    expect(readdirSync(first.scratch)).toEqual([]);
    await expect(first.run("true")).rejects.toThrow("no longer mounted");
    const { output } = await mounted("child", { paths: ["node_modules", "notes"] });
    expect(await output("cat node_modules/p/index notes; ls app")).toBe("changed\nprivate\na\n");
  });

  test("its files outlast a crash, after which it can be mounted again", async () => {
    const { checkout, copyOf, mounted, folder, env, data } = setUpCheckout();
    const { workspace } = copyOf("child");
    const layer = { source: checkout, paths: ["node_modules"], scratch: folder("data/child/scratch") };
    const source = (path) => JSON.stringify(new URL(`../../src/${path}.ts`, import.meta.url).href);
    const program = `
      import { createShell } from ${source("workspace/shell/shell")};
      import { systemClock } from ${source("core/clock")};
      const [workspace, layer, file] = JSON.parse(process.argv[1]);
      const shell = createShell({ env: process.env, hidden: [], clock: systemClock });
      workspace.copy.mount = await shell.mount(workspace.copy, layer);
      const { signal } = new AbortController();
      await shell.run("echo kept >> node_modules/p/index", { workspace, mode: "workspace", file, signal });
      process.kill(process.pid, "SIGKILL");`;
    const args = ["--input-type=module", "-e", program, JSON.stringify([workspace, layer, join(data, "log")])];
    expect(spawnSync(process.execPath, args, { env }).signal).toBe("SIGKILL");
    expect(await (await mounted()).output("cat node_modules/p/index")).toBe("package\nkept\n");
  });

  test("a worktree of a worktree sees its parent's packages", async () => {
    const { mounted } = setUpCheckout();
    const parent = await mounted("parent");
    await parent.run("touch own node_modules/added; rm -r app/node_modules/p");
    const { output } = await mounted("child", { source: parent.top });
    expect(await output("echo * node_modules/*; ls app/node_modules")).toBe(
      "app node_modules src node_modules/added node_modules/p\n",
    );
  });

  test("worktrees share no caches", async () => {
    const { mounted } = setUpCheckout();
    const [one, two] = await Promise.all([mounted("one"), mounted("two", { paths: [] })]);
    await one.run("touch ~/cache");
    expect(await one.output("ls ~; cat src/a")).toBe("cache\none\n");
    expect(await two.output("ls ~; cat src/a")).toBe("two\n");
  });

  test("a layer that can't be mounted leaves nothing behind", async () => {
    const { mounted, base } = setUpCheckout();
    const { mount, scratch } = await mounted("child", { source: join(base, "missing") });
    expect(mount).toBeUndefined();
    expect(readdirSync(scratch)).toEqual([]);
  });

  test("the git folder that it borrows from can be read and not written", async () => {
    const { mounted } = setUpCheckout();
    const { output, alias } = await mounted();
    expect(await output(`cat ${alias}/objects/pack; touch ${alias}/a`)).toMatch(/^objects\n.*Read-only/);
  });

  test("protected paths and denied files hold at both of its paths, also those from the layer", async () => {
    const { checkout, mounted } = setUpCheckout({ deny: ["read(*.key)"] });
    write(checkout, { "build/a.key": "secret\n", ".claude/big": "" });
    const { output, run, top } = await mounted("child", { paths: ["build", ".claude"] });
    write(top, { "b.key": "secret\n", ".covey/a": "" });
    expect(await output(`grep -rs secret . ${top}`)).toBe("");
    expect((await output(`touch {.,${top}}/{.claude,.covey}/new`)).match(/Read-only/g)).toHaveLength(4);
    expect((await run("touch .mcp.json")).blocked[0]).toMatch(".mcp.json.blocked-");
  });

  test("read-only mode sees it and can't change it", async () => {
    const { mounted } = setUpCheckout();
    const { output } = await mounted();
    expect(await output("cat src/a node_modules/p/index; touch a", { mode: "read-only" })).toMatch(
      /^child\npackage\n.*Read-only/,
    );
  });

  test.each([{ escalate: "needed" }, { mode: "full" }])(
    "outside the sandbox (%o) it still stands in for the checkout, and the rest is real",
    async (options) => {
      const { checkout, mounted, env } = setUpCheckout();
      const { output, top, alias } = await mounted();
      const port = await serve((_, response) => response.end("host"));
      const command = `pwd; id -u; cat node_modules/p/index '${checkout}/src/a' ${alias}/objects/pack
        touch ~/real; curl -s localhost:${port}`;
      expect(await output(command, options)).toBe(`${top}\n${process.getuid()}\npackage\nchild\nobjects\nhost`);
      expect(existsSync(join(env.HOME, "real"))).toBe(true);
    },
  );
});

describe("a worktree that isn't mounted", () => {
  test("a command starts in its folder, and variables point there", async () => {
    const { checkout, copyOf, run } = setUpCheckout();
    const { workspace, top } = copyOf("child");
    const env = { A: `${checkout}/bin:${checkout}-other:/x${checkout}:${checkout}`, B: `-I${checkout}/src` };
    const { excerpt } = await run("pwd; printenv A B", { workspace, env, mode: "full" });
    expect(excerpt).toBe(`${top}\n${top}/bin:${checkout}-other:/x${checkout}:${top}\n-I${top}/src\n`);
  });

  test.each([{ mode: "workspace" }, { mode: "full", isCheck: true }])(
    "the checkout's path leads to its files (%o)",
    async (options) => {
      const { checkout, copyOf, run } = setUpCheckout();
      const { workspace, alias } = copyOf("child");
      const { excerpt } = await run(`cat '${checkout}/src/a' ${alias}/objects/pack`, { workspace, ...options });
      expect(excerpt).toBe("child\nobjects\n");
    },
  );
});
