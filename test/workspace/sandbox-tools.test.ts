import { execFileSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { setUp } from "./shell-fixture.ts";

/** A socket of the machine's, which answers "host". */
async function listen(path) {
  const server = createServer((socket) => socket.on("error", () => {}).end("host"));
  await once(server.listen(path), "listening");
  onTestFinished(() => void server.close());
}

const connect = (path) => `socat -u UNIX-CONNECT:'${path}' -`;
const serveOn = (path) =>
  `node -e 'net.createServer((s) => s.end("own")).listen(process.argv[1], () => console.log("ready"))' ${path}`;

describe("the home folder and /tmp", () => {
  test("commands share their writes there, and the machine's folders stay as they were", async () => {
    const { run, env, base } = setUp();
    fs.writeFileSync(join(env.HOME, ".bashrc"), "mine\n");
    await run(`echo more >> ~/.bashrc; mkdir ~/.tool; echo temp > ${base}/file`);
    expect((await run(`cat ~/.bashrc ${base}/file; ls -A ~`)).excerpt).toBe("mine\nmore\ntemp\n.bashrc\n.tool\n");
    expect(fs.readFileSync(join(env.HOME, ".bashrc"), "utf8")).toBe("mine\n");
    expect(fs.readdirSync(env.HOME)).toEqual([".bashrc"]);
    expect(fs.existsSync(join(base, "file"))).toBe(false);
  });

  test("tools find the user's own caches, except in read-only mode", async () => {
    const { run, env } = setUp();
    expect((await run("npm config get cache")).excerpt).toBe(`${env.HOME}/.npm\n`);
    expect((await run("npm config get cache", { mode: "read-only" })).excerpt).toMatch(`${env.TMPDIR}/covey-`);
    expect((await run("touch ~/a /tmp/a", { mode: "read-only" })).excerpt.match(/Read-only/g)).toHaveLength(2);
  });

  test("what the user changes meanwhile is seen by the next command", async () => {
    const { run, start, env } = setUp();
    const at = (name) => join(env.HOME, name);
    for (const name of ["replaced", "removed"]) fs.writeFileSync(at(name), "old\n");
    await start("echo ready; sleep 600");
    const look = "cat ~/{added,replaced,removed} 2>/dev/null";
    await run(look);
    for (const name of ["added", "next"]) fs.writeFileSync(at(name), `${name}\n`);
    fs.renameSync(at("next"), at("replaced"));
    fs.rmSync(at("removed"));
    expect((await run(look)).excerpt).toBe("added\nnext\n");
  });

  test("what the user installs in a folder that a command made first is seen too", async () => {
    const { run, folder } = setUp();
    await run("mkdir -p ~/.local/share");
    folder("home/.local/bin");
    expect((await run("ls ~/.local")).excerpt).toBe("bin\nshare\n");
  });

  test("a write that won't last is named: a file each time, and a cache once", async () => {
    const { run, folder } = setUp();
    folder("home/.cache");
    const write = (name) => run(`mkdir -p ~/.cache/tool/${name}; echo >> ~/.bashrc`);
    expect((await write("a")).blocked).toEqual([expect.stringMatching(/~\/.bashrc, ~\/.cache\/tool won't last/)]);
    expect((await write("b")).blocked).toEqual([expect.stringMatching(/to ~\/.bashrc won't last/)]);
    expect((await run("touch a $TMPDIR/a")).blocked).toEqual([]);
  });

  test("closing removes the copies, also read-only folders", async () => {
    const { run, shell, env } = setUp();
    await run("mkdir -p ~/go/mod/a $TMPDIR/a/b && touch ~/go/mod/a/b && chmod -R a-w ~/go $TMPDIR/a");
    await shell[Symbol.asyncDispose]();
    expect(fs.readdirSync(env.TMPDIR)).toEqual([]);
  });

  /** Runs the commands in a session on a machine that a script has given further mounts. */
  function onMachine(script, commands) {
    const { env, root, data, base } = setUp();
    const source = (path) => JSON.stringify(new URL(`../../src/${path}.ts`, import.meta.url).href);
    const program = `
      import { createShell } from ${source("workspace/shell/shell")};
      import { systemClock } from ${source("core/clock")};
      const [root, file, ...commands] = process.argv.slice(1);
      const shell = createShell({ env: process.env, hidden: [], clock: systemClock });
      const options = { workspace: { root, readable: [], writable: [] }, file, signal: new AbortController().signal };
      for (const command of commands) {
        const mode = command.startsWith(": outside") ? "full" : "workspace";
        const { excerpt, blocked } = await shell.run(command, { ...options, mode });
        console.log(excerpt + blocked.map((note) => note.split(": only")[0]).join());
      }
      await shell[Symbol.asyncDispose]();`;
    const node = [process.execPath, "--input-type=module", "-e", program, root, join(data, "log"), ...commands];
    const unshare = ["-rm", "sh", "-c", `${script} && exec "$@"`, "sh", ...node];
    return execFileSync("unshare", unshare, { env, cwd: base, encoding: "utf8" }).split("\n").filter(Boolean);
  }

  test("a home folder with a mount in it works the same", () => {
    const script = `mkdir -p ~/'a, b: ü' ~/.cache && mount -t tmpfs none ~/a* && cd ~ && echo one > "$(echo a*)/file"
      echo two > file && ln -s file link`;
    const commands = [
      "cat ~/a*/file ~/link; touch ~/new ~/.cache/new ~/a*/file",
      ": outside; cd; echo *; rm link file; rmdir .cache; mkdir late; echo three > late/file",
      "ls -A ~; cat ~/late/file",
    ];
    expect(onMachine(script, commands)).toEqual([
      ...["one", "two", expect.stringMatching(/^Writes to .*~\/new.* won't last/), "a, b: ü file link"],
      ...["a, b: ü", "late", "new", "three"],
    ]);
  });

  test("they are writable also where the temp folder is on an overlay, as in Docker", () => {
    const script = `mkdir l u w && mount -t overlay -o lowerdir=l,upperdir=u,workdir=w,userxattr,volatile none $TMPDIR`;
    expect(onMachine(script, ["touch ~/a && ls ~"])).toEqual(["a", "Writes to ~/a won't last"]);
  });
});

describe("Unix sockets", () => {
  test.each(["$TMPDIR/s", "~/s", "s"])(
    "a service's own at %s serves later commands, which may replace it",
    async (path) => {
      const { run, start } = setUp();
      const service = await start(serveOn(path));
      expect((await run(`socat -u UNIX-CONNECT:$(echo ${path}) -`)).excerpt).toBe("own");
      await service.stop();
      expect((await run(`rm ${path}`)).exitCode).toBe(0);
    },
  );

  test("read-only mode can use its own", async () => {
    const { run, start } = setUp();
    await start(serveOn("$TMPDIR/s"), { mode: "read-only" });
    expect((await run("socat -u UNIX-CONNECT:$TMPDIR/s -", { mode: "read-only" })).excerpt).toBe("own");
  });

  test.each([
    ["home", "workspace"],
    ["my project", "workspace"],
    ["my project", "read-only"],
    ["allowed", "workspace"],
  ])("the machine's in %s is refused in %s mode, with a hint", async (place, mode) => {
    const { run, folder } = setUp({ allow: (base) => [`edit(${base}/allowed/**)`] });
    const path = join(folder(place), "s");
    await listen(path);
    const { excerpt, blocked } = await run(connect(path), { mode });
    expect(excerpt).toMatch("Connection refused");
    expect(blocked.join(" ")).toMatch("machine's Unix sockets");
  });

  test("one that was moved into the workspace is refused", async () => {
    const { run, root, base } = setUp();
    await listen(join(base, "s"));
    fs.renameSync(join(base, "s"), join(root, "s"));
    await run("true");
    expect((await run(connect("s"))).excerpt).toMatch("Connection refused");
  });

  test("one that appears while a command runs is refused", async () => {
    const { start, env, root } = setUp();
    const path = join(env.HOME, "s");
    const { result } = await start(`echo ready; until test -e go; do sleep 0.05; done; ${connect(path)}`);
    await listen(path);
    fs.writeFileSync(join(root, "go"), "");
    expect((await result).excerpt).toMatch("Connection refused");
  });

  test("a failure that only names one gets the hint", async () => {
    const { run, env } = setUp();
    await listen(join(env.HOME, "s"));
    const { blocked } = await run("echo Is the daemon at unix://$HOME/s running?; false");
    expect(blocked[0]).toMatch("sockets, such as ~/s.");
  });
});

describe("an edit allow rule", () => {
  test("opens its folder for commands, even a missing one, but not in read-only mode", async () => {
    const { run, env } = setUp({ allow: (base) => [`edit(${base}/home/.gradle/**)`] });
    expect(await run("touch ~/.gradle/a")).toMatchObject({ exitCode: 0, blocked: [] });
    await run("touch ~/.gradle/b", { mode: "read-only" });
    expect(fs.readdirSync(join(env.HOME, ".gradle"))).toEqual(["a"]);
  });

  test("opens a single file, and a folder beside the workspace", async () => {
    const { run, base, folder } = setUp({ allow: (top) => [`edit(${top}/file)`, "edit(../beside)"] });
    fs.writeFileSync(join(base, "file"), "");
    folder("beside");
    await run("echo new | tee ../file ../beside/file");
    for (const path of ["file", "beside/file"]) expect(fs.readFileSync(join(base, path), "utf8")).toBe("new\n");
  });

  test.each(["edit(../home/*.md)", "edit(../home/*/a/**)", "read(../home/**)", "edit", "edit(**)"])(
    "%s opens no whole folder",
    async (rule) => {
      const { run, env } = setUp({ allow: () => [rule] });
      await run("touch ~/a");
      expect(fs.readdirSync(env.HOME)).toEqual([]);
    },
  );

  test("doesn't let a command move the workspace or the session's temp folder aside", async () => {
    const { run, folder } = setUp({ allow: (base) => [`edit(${base}/**)`] });
    const workspace = { root: folder("code/project"), readable: [], writable: [] };
    const { excerpt } = await run("cd ../..; mv code moved; mv tmp/covey-* tmp/moved", { workspace });
    expect(excerpt.match(/busy/g)).toHaveLength(2);
  });

  test("gives way to protected paths, deny rules and the data folder", async () => {
    const deny = ["edit(../home/init.d/**)", "edit(../home/missing)", "read(*.pem)"];
    const { run, env, folder, data } = setUp({
      allow: (base) => [`edit(${base}/home/**)`, `edit(${base}/data/**)`],
      deny,
    });
    for (const name of ["home/init.d", "home/.claude"]) folder(name);
    fs.writeFileSync(join(env.HOME, "key.pem"), "secret");
    const { excerpt } = await run(`cd; cat key.pem; touch init.d/a .claude/a ${data}/a missing new.pem .mcp.json fine`);
    expect(excerpt).not.toMatch("secret");
    expect(excerpt.match(/Read-only/g)).toHaveLength(3);
    const kept = fs.readdirSync(env.HOME).filter((name) => !name.includes(".blocked-"));
    expect(kept).toEqual([".claude", "fine", "init.d", "key.pem"]);
  });
});

describe("a denied file", () => {
  test.each([
    ["a failed command that names it", "cat .env", {}, 1],
    ["a failed check", "false", { isCheck: true }, 1],
    ["no other failure", "false", {}, 0],
  ])("is mentioned after %s", async (_, command, options, count) => {
    const { run, root } = setUp({ deny: ["read(.env)"] });
    fs.writeFileSync(join(root, ".env"), "secret\n");
    const { blocked } = await run(command, options);
    expect(blocked.filter((note) => note.includes("deny rules hide .env"))).toHaveLength(count);
  });
});

test("where no overlay can be mounted, the home folder is read-only and all sockets are refused", async () => {
  const bin = setUp().folder("bin");
  fs.writeFileSync(join(bin, "mount"), "#!/bin/sh\nexit 32", { mode: 0o755 });
  const { run, shell, root, data } = setUp({ env: { PATH: `${bin}:${process.env.PATH}` } });
  expect((await run("touch a ~/a")).blocked[0]).toMatch("only the workspace and $TMPDIR");
  expect((await run("id -u; echo $GOCACHE")).excerpt).toMatch(new RegExp(`^${process.getuid()}\n.*covey-`));
  expect((await run("socat UNIX-LISTEN:s -")).blocked[0]).toMatch("blocks Unix sockets");
  expect(await shell.mount({ folder: root, checkout: data, lenders: [] }, { paths: [] })).toBeUndefined();
});

test("a command inherits no descriptor of the sandbox's", async () => {
  expect((await setUp().run("for fd in {0..9}; do test -e /dev/fd/$fd && echo $fd; done")).excerpt).toBe("0\n1\n2\n");
});
