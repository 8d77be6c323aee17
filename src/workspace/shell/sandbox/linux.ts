/**
 * Bubblewrap, with sandbox-runtime's seccomp filter against Unix sockets. The library's own wrapper isn't used: it
 * puts placeholder files into the working folder, and gives each command a network of its own.
 */
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { getApplySeccompBinaryPath } from "@anthropic-ai/sandbox-runtime/dist/sandbox/generate-seccomp-filter.js";
import { Refusal } from "../../../core/errors.ts";
import type { Environment } from "../../../core/shell.ts";
import { type Argv, findProgram, type ProcessGroup, spawnGroup } from "../process.ts";
import type { Jail, JailOptions } from "./jail.ts";
import { mountArguments } from "./mounts.ts";

/** Above the ports that Linux hands out, and unlikely to be a dev server's. */
const PROXY_PORT = 61_080;

/** A session of its own keeps a command from typing into Covey's terminal. Its `/dev` is new and private. */
const ALONE = ["--unshare-net", "--new-session", "--die-with-parent", "--setenv", "TMPDIR", "/dev/shm"];

const PACKAGES = { bwrap: "bubblewrap", socat: "socat", nsenter: "util-linux" };

export async function openJail({ env, bash, proxy, folder }: JailOptions): Promise<Jail> {
  const { bwrap, socat, nsenter } = findPrograms(env);
  const confine = confiner(bwrap, bash);

  const socket = join(folder, "proxy.sock");
  await once(proxy.listen(socket), "listening");
  // The relay's network is the session's: every command joins it, so they reach each other's servers and not the host's.
  const relay = spawnGroup(
    bwrap,
    [
      ...["--unshare-user", "--unshare-net", "--dev-bind", "/", "/", "--", socat, "-d", "-d"],
      `TCP-LISTEN:${PROXY_PORT},bind=127.0.0.1,fork,backlog=512`,
      "UNIX-CONNECT:proxy.sock",
    ],
    { cwd: folder, env, stdio: ["ignore", "ignore", "pipe"] },
  );
  const { user, net } = await openNamespaces(relay).catch(async (error) => {
    await relay[Symbol.asyncDispose]();
    throw error;
  });
  const held = `/proc/${process.pid}/fd`;

  return {
    proxyPort: PROXY_PORT,
    guardsMissingPaths: false,
    wrap: (command, rules) => [
      nsenter,
      ...[`--user=${held}/${user}`, `--net=${held}/${net}`, "--preserve-credentials"],
      ...confine(command, rules),
    ],
    async [Symbol.asyncDispose]() {
      closeSync(user);
      closeSync(net);
      await relay[Symbol.asyncDispose]();
    },
  };
}

export function isolator(env: Environment, hidden: string[]): (command: string) => Argv {
  const confine = confiner(findPrograms(env).bwrap, "/bin/sh", ...ALONE);
  return (command) => confine(command, { writable: [], protected: [], readable: [], hidden });
}

function confiner(bwrap: string, shell: string, ...more: string[]): Jail["wrap"] {
  const seccomp = getApplySeccompBinaryPath();
  if (!seccomp) throw new Refusal(`The sandbox has no system call filter for ${process.arch}.`);
  return (command, rules) => [
    bwrap,
    ...["--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", ...more],
    // Root needs this to enter the filter's own user namespace.
    ...(process.geteuid?.() === 0 ? ["--cap-add", "CAP_SETFCAP"] : []),
    ...mountArguments({ ...rules, readable: [...rules.readable, seccomp] }),
    ...["--setenv", "SRT_ALLOW_NESTED_USERNS", "0", "--", seccomp, shell, "-c", command],
  ];
}

function findPrograms(env: Environment) {
  const [bwrap, socat, nsenter] = Object.keys(PACKAGES).map((name) => findProgram(name, env));
  if (bwrap && socat && nsenter) return { bwrap, socat, nsenter };
  const missing = Object.entries(PACKAGES).flatMap(([name, pack]) => (findProgram(name, env) ? [] : [pack]));
  throw new Refusal(`The sandbox needs ${missing.join(" and ")}: sudo apt-get install ${missing.join(" ")}`);
}

/** Held by descriptor, since the relay's pid could come to mean another process. */
async function openNamespaces({ child, exited }: ProcessGroup): Promise<{ user: number; net: number }> {
  const pid = await new Promise<string>((resolve, reject) => {
    let log = "";
    child.stderr?.on("data", function read(chunk) {
      log += chunk;
      const [, listener] = /socat\[(\d+)\] N listening on/.exec(log) ?? [];
      if (!listener) return;
      child.stderr?.off("data", read).resume();
      resolve(listener);
    });
    exited.catch(reject);
    child.stderr?.on("end", () => {
      reject(new Refusal(`The sandbox can't start. It needs unprivileged user namespaces. ${log.trim()}`));
    });
  });
  return { user: openSync(`/proc/${pid}/ns/user`, "r"), net: openSync(`/proc/${pid}/ns/net`, "r") };
}
