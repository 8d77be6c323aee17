/** Temporal's dev server, on loopback. */
import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

const INSTALLED = join(import.meta.dirname, "../../node_modules/.cache/temporal-cli");

/** From the PATH, or else from conda-forge. */
export function findTemporal() {
  if (!spawnSync("temporal", ["--version"]).error) return "temporal";
  const program = join(INSTALLED, "bin/temporal");
  if (existsSync(program)) return program;
  execFileSync("micromamba", ["create", "-qy", "-p", INSTALLED, "-c", "conda-forge", "temporalio-cli"], {
    stdio: "inherit",
  });
  return program;
}

export async function freePort() {
  await using probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  return probe.address().port;
}

/** With `onDisk`, it keeps its state over a restart. */
export async function startTemporal({ onDisk = false } = {}) {
  const [program, port] = [findTemporal(), await freePort()];
  const home = mkdtempSync(join(tmpdir(), "covey-temporal-"));
  const address = `127.0.0.1:${port}`;
  const env = { PATH: process.env.PATH, HOME: home, TEMPORAL_VERSION_CHECK_DISABLED: "1" };
  const args = `server start-dev --headless --ip 127.0.0.1 --port ${port} --log-level never`.split(" ");
  args.push("--dynamic-config-value", "frontend.enableServerVersionCheck=false");
  args.push("--namespace", "other");
  if (onDisk) args.push("--db-filename", join(home, "temporal.db"));
  let server: ChildProcess;
  let ended: Promise<unknown>;
  const start = async () => {
    server = spawn(program, args, { env, stdio: "ignore" });
    ended = once(server, "exit");
    for (;;) {
      const check = spawn(program, ["operator", "namespace", "describe", "-n", "default", "--address", address], {
        env,
        stdio: "ignore",
      });
      if ((await once(check, "exit"))[0] === 0) return;
      if (server.exitCode !== null) throw new Error("The Temporal server did not start.");
      await setTimeout(300);
    }
  };
  const kill = async () => {
    server.kill("SIGKILL");
    await ended;
  };
  await start();
  return {
    address,
    restart: () => kill().then(start),
    [Symbol.asyncDispose]: () => kill().then(() => rmSync(home, { recursive: true, force: true })),
  };
}
