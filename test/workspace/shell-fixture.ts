import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { systemClock } from "../../src/core/clock.ts";
import { Refusal } from "../../src/core/errors.ts";
import { removeFolder } from "../../src/workspace/shell/remove.ts";
import { createShell } from "../../src/workspace/shell/shell.ts";

/** A real shell with a scratch home, workspace and data folder. */
export function setUp({ clock = systemClock, env: extra = {}, allow = () => [], deny = [], secrets = [] } = {}) {
  const base = realpathSync(mkdtempSync(join(tmpdir(), "shell-test-")));
  const folder = (name) => {
    mkdirSync(join(base, name), { recursive: true });
    return join(base, name);
  };
  const [root, data] = [folder("my project"), folder("data")];
  const env = {
    PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
    HOME: folder("home"),
    TMPDIR: folder("tmp"),
    GIT_AUTHOR_NAME: "Test",
    GIT_AUTHOR_EMAIL: "test@example.com",
    GIT_COMMITTER_NAME: "Test",
    GIT_COMMITTER_EMAIL: "test@example.com",
    npm_config_update_notifier: "false",
    ...extra,
  };
  const shell = createShell({ env, hidden: [data], allow: allow(base), deny, secrets, clock });
  onTestFinished(async () => {
    await shell[Symbol.asyncDispose]();
    await removeFolder(base);
  });
  const workspace = { root, readable: [], writable: [] };
  let count = 0;
  const run = (command, options = {}) =>
    shell.run(command, {
      workspace,
      mode: "workspace",
      signal: new AbortController().signal,
      file: join(data, `${++count}.log`),
      authorize: () => Promise.reject(new Refusal("Not allowed.")),
      ...options,
    });
  /** Leaves a command running, once it has printed "ready". */
  async function start(command, options = {}) {
    const stopping = new AbortController();
    const file = join(data, `${++count}.log`);
    const result = run(command, { file, signal: stopping.signal, ...options });
    await eventually(() => readFileSync(file, "utf8").includes("ready"));
    const stop = () => {
      stopping.abort();
      return result;
    };
    return { result, stop };
  }
  const git = (...args) => execFileSync("git", args, { cwd: root, env, encoding: "utf8", stdio: "pipe" });
  /** Every process of this shell inherits its HOME. */
  const processes = () => readdirSync("/proc").filter((pid) => environOf(pid).includes(`HOME=${env.HOME}\0`));
  return { base, root, data, env, shell, workspace, folder, run, start, git, processes };
}

function environOf(pid) {
  try {
    return /^\d+$/.test(pid) ? readFileSync(`/proc/${pid}/environ`, "utf8") : "";
  } catch {
    return "";
  }
}

export function eventually(condition) {
  const check = () => {
    if (!condition()) throw new Error(`Never true: ${condition}`);
  };
  return vi.waitFor(check, { timeout: 30_000, interval: 20 });
}

/** Returns the port of a server on the host's loopback. */
export async function serve(handler, host = "127.0.0.1") {
  const server = createServer(handler);
  await once(server.listen(0, host), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return server.address().port;
}
