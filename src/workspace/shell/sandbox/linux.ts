/**
 * The Linux sandbox: bubblewrap, inside a view (see `view.ts`) that keeps the machine's sockets out of reach. Where
 * there can be no view, sandbox-runtime's seccomp filter refuses all Unix sockets. The library's own wrapper isn't
 * used: it puts placeholder files into the working folder, and gives each command a network of its own.
 */
import { execFile } from "node:child_process";
import { once } from "node:events";
import { open } from "node:fs/promises";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { promisify } from "node:util";
import { getApplySeccompBinaryPath } from "@anthropic-ai/sandbox-runtime/dist/sandbox/generate-seccomp-filter.js";
import { Refusal } from "../../../core/errors.ts";
import { Resources } from "../../../core/resources.ts";
import type { Environment } from "../../../core/shell.ts";
import { type Argv, findProgram, LATE_INPUT, type ProcessGroup, safeFolders, spawnGroup } from "../process.ts";
import { closingInherited } from "./descriptors.ts";
import type { CheckoutHider, Confinement, FileRules, Jail, JailOptions } from "./jail.ts";
import { type Bind, mountArguments } from "./mounts.ts";
import { pathOf } from "./namespace.ts";
import { machineSockets } from "./sockets.ts";
import type { View } from "./view.ts";
import { openViews } from "./views.ts";

/** Above the ports that Linux hands out, and unlikely to be a dev server's. */
const PROXY_PORT = 61_080;

/** A session of its own keeps a command from typing into Covey's terminal. Its `/dev` is new and private. */
const ISOLATED = ["--unshare-net", "--new-session", "--die-with-parent", "--setenv", "TMPDIR", "/dev/shm"];

const PACKAGES = { bwrap: "bubblewrap", socat: "socat", nsenter: "util-linux" };

const IS_ROOT = process.geteuid?.() === 0;

/** In the session's user namespace everyone is root, so a command gets one in which it is the user again. */
const AS_USER = ["--unshare-user", "--uid", `${process.geteuid?.()}`, "--gid", `${process.getegid?.()}`];

const CONFINED = [...AS_USER, "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"];

export async function openJail({ env, bash, proxy, folder }: JailOptions): Promise<Jail> {
  const { bwrap, socat, nsenter } = findPrograms(env);
  await using resources = new Resources();

  await once(proxy.listen(join(folder, "proxy.sock")), "listening");
  /** Starts a relay to the proxy in a new network, which lasts as long as `owner`. */
  async function openNetwork(owner: Resources, [program, ...args]: Argv) {
    const relay = spawnGroup(
      program,
      [
        ...[...args, "--unshare-net", "--dev-bind", "/", "/"],
        ...["--", "/bin/sh", "-c", 'echo "pid $$." >&2; exec "$@"', "relay"],
        ...[socat, "-d", "-d", `TCP-LISTEN:${PROXY_PORT},bind=127.0.0.1,fork,backlog=512`],
        "UNIX-CONNECT:proxy.sock",
      ],
      { cwd: folder, env, stdio: ["ignore", "ignore", "pipe"] },
    );
    owner.use(relay);
    const listening = logged(relay, /N listening on/);
    listening.catch(() => {});
    const pid = await logged(relay, /(?<=^pid )\d+(?=\.)/m);
    // Held by descriptor, since the relay's pid could come to mean another process.
    const hold = async (name: string) => `--${name}=${pathOf(owner.use(await open(`/proc/${pid}/ns/${name}`)))}`;
    return { listening, hold, net: await hold("net") };
  }

  // Commands join the session's network, so they reach each other's servers and not the host's. The rest is set up while socat loads.
  const { listening, hold, net } = await openNetwork(resources, [bwrap, "--unshare-user", "--uid", "0", "--gid", "0"]);
  const enter: Argv = [nsenter, await hold("user"), "--preserve-credentials"];

  const parent = join(folder, "views");
  // Recent versions of `mount` would otherwise use a system call that refuses to remount an overlay.
  const mountEnv = { PATH: [...safeFolders(env), "/usr/bin", "/bin"].join(delimiter), LIBMOUNT_FORCE_MOUNT2: "always" };
  const views = resources.use(await openViews({ enter, env: mountEnv }, env, parent));
  const held = resources.move();

  return {
    proxyPort: PROXY_PORT,
    guardsMissingPaths: false,
    hasSockets: views !== undefined,
    listening,
    async openNetwork(owner) {
      const own = await openNetwork(owner, [...enter, bwrap]);
      await own.listening;
      return own.net;
    },
    wrap(command, rules, refreshed = Promise.resolve()) {
      const start = [rules.network ?? net, bwrap, ...CONFINED, "--chdir", rules.cwd];
      const view = views?.of(rules.copy);
      if (!view) return { argv: closingInherited(env, [...enter, ...start, ...filtered(rules), bash, "-c", command]) };
      const mounts = refreshed.then(() => mountsIn(view, { ...rules, hidden: [...rules.hidden, parent] }));
      const argv: Argv = [...view.namespace.enter, ...start, "--args", `${LATE_INPUT}`, "--", bash, "-c", command];
      return {
        argv: closingInherited(env, argv),
        lateInput: mounts.then((words) => words.map((word) => `${word}\0`).join("")),
      };
    },
    overlays: views && {
      refresh: (copy) => views.of(copy).refresh(),
      unsaved: (copy, landmarks) => views.find(copy)?.unsaved(landmarks) ?? [],
      mount: views.mount,
    },
    [Symbol.asyncDispose]: () => held[Symbol.asyncDispose](),
  };
}

export function isolator(env: Environment, hidden: string[]): (command: string) => Argv {
  const { bwrap } = findPrograms(env);
  const rules = { writable: [], protected: [], readable: [], hidden };
  return (command) =>
    closingInherited(env, [bwrap, ...CONFINED, ...ISOLATED, ...filtered(rules), "/bin/sh", "-c", command]);
}

export async function openCheckoutHider(env: Environment): Promise<CheckoutHider | undefined> {
  const bwrap = findProgram("bwrap", env);
  if (!bwrap) return undefined;
  const everything = ["--dev-bind", "/", "/", ...(IS_ROOT ? [] : ["--cap-drop", "ALL"])];
  // Root keeps more of its rights outside a user namespace, but in a container it may need one to mount.
  const works = (options: string[]) =>
    promisify(execFile)(bwrap, [...options, ...everything, "/bin/sh", "-c", ":"], { env: {} }).then(
      () => options,
      () => undefined,
    );
  const plain = (await works([])) ?? (await works(AS_USER));
  if (!plain) return undefined;

  return (argv, { folder, checkout, lenders, mount }, cwd) => {
    const [nsenter, ...options] = mount?.enter ?? [];
    const start: Argv = nsenter ? [nsenter, ...options, bwrap, ...AS_USER] : [bwrap, ...plain];
    return [
      ...start,
      ...[...everything, "--dev-bind", folder, checkout, "--dev-bind", folder, folder],
      ...[...new Set(lenders.map(({ alias }) => dirname(alias)))].flatMap((links) => ["--tmpfs", links]),
      ...lenders.flatMap(({ real, alias }) => ["--ro-bind", real, alias]),
      ...["--chdir", cwd, "--", ...argv],
    ];
  };
}

function mountsIn({ namespace, mirror }: View, rules: Confinement): string[] {
  const frozen = (bind: Bind): Bind => ({ ...bind, kind: "read" });
  return mountArguments(rules, {
    root: namespace.root,
    binds: rules.readOnly ? mirror.binds().map(frozen) : mirror.binds(),
    sockets: [...machineSockets().filter(isAbsolute), ...rules.sockets],
  });
}

/** Bubblewrap's last arguments, for a command that can open no Unix socket. */
function filtered(rules: FileRules): string[] {
  const seccomp = getApplySeccompBinaryPath();
  if (!seccomp) throw new Refusal(`The sandbox has no system call filter for ${process.arch}.`);
  return [
    // Root needs this to enter the filter's own user namespace.
    ...(IS_ROOT ? ["--cap-add", "CAP_SETFCAP"] : []),
    ...mountArguments({ ...rules, readable: [...rules.readable, seccomp] }),
    ...["--setenv", "SRT_ALLOW_NESTED_USERNS", "0", "--", seccomp],
  ];
}

function findPrograms(env: Environment) {
  const [bwrap, socat, nsenter] = Object.keys(PACKAGES).map((name) => findProgram(name, env));
  if (bwrap && socat && nsenter) return { bwrap, socat, nsenter };
  const missing = Object.entries(PACKAGES).flatMap(([name, pack]) => (findProgram(name, env) ? [] : [pack]));
  throw new Refusal(`The sandbox needs ${missing.join(" and ")}: sudo apt-get install ${missing.join(" ")}`);
}

/** Resolves with the first match in the relay's log. */
function logged({ child, exited }: ProcessGroup, pattern: RegExp): Promise<string> {
  return new Promise((resolve, reject) => {
    let log = "";
    child.stderr?.on("data", function read(chunk) {
      log += chunk;
      const [match] = pattern.exec(log) ?? [];
      if (!match) return;
      child.stderr?.off("data", read).resume();
      resolve(match);
    });
    exited.catch(reject);
    child.stderr?.on("end", () => {
      reject(new Refusal(`The sandbox can't start. It needs unprivileged user namespaces. ${log.trim()}`));
    });
  });
}
