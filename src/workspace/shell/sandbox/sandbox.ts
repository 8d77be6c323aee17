import { mkdir } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import type { Workspace } from "../../../core/authority.ts";
import { Refusal } from "../../../core/errors.ts";
import { Resources } from "../../../core/resources.ts";
import type { CommandOptions, CommandResult, Environment, Shell } from "../../../core/shell.ts";
import { statsOf } from "../../files/entries.ts";
import { below, realPath } from "../../files/paths.ts";
import { workingFolderOf } from "../copy.ts";
import type { Execution, Executor } from "../execute.ts";
import { pnpmStore } from "../package-managers.ts";
import { allowedFolders } from "./allowed.ts";
import { explainBlocks } from "./blocked.ts";
import { hiddenCredentials } from "./credentials.ts";
import { deniedIn } from "./denied.ts";
import type { Guard } from "./guard.ts";
import { type Jail, loadPlatform } from "./jail.ts";
import { type Locked, lockedIn } from "./locked.ts";
import { protectedAround, quarantine } from "./protection.ts";
import { createProxy, proxyEnvironment } from "./proxy.ts";
import { socketsNamedIn } from "./sockets.ts";
import { makeTemporary } from "./temporary.ts";

const PROBE_TIMEOUT_MS = 30_000;

/** These tools fail if they can't write their cache, so it is moved wherever the home folder is read-only. */
const CACHES = ["npm_config_cache", "YARN_CACHE_FOLDER", "PIP_CACHE_DIR", "UV_CACHE_DIR", "GOCACHE"];

/** The workspace is a mount of its own, and git would stop there when it looks for the repository around it. */
const ACROSS_MOUNTS = { GIT_DISCOVERY_ACROSS_FILESYSTEM: "1" };

/** A session's sandbox. Its commands share a temp folder and a network, and each has its own workspace. */
export interface Sandbox extends AsyncDisposable {
  run(
    command: string,
    execution: Execution,
    scope: Pick<CommandOptions, "workspace" | "mode" | "deny" | "authorize" | "isCheck">,
  ): Promise<CommandResult>;
  mount: Shell["mount"];
  /** Hold around a command outside the sandbox, so that `edit` deny rules don't take back what it creates. */
  exempt(workspace: Workspace): Promise<AsyncDisposable>;
}

export interface SandboxOptions {
  env: Environment;
  hidden: string[];
  allow: readonly string[];
  deny: readonly string[];
  executor: Executor;
  guard: Guard;
}

/** Opens the sandbox and tries a command in it. Throws a `Refusal` that says what is missing. */
export async function openSandbox(options: SandboxOptions): Promise<Sandbox> {
  const { env, hidden, allow, deny, executor, guard } = options;
  // The temp folder of macOS has so long a path that a socket in it could have no name.
  const parent = process.platform === "darwin" ? "/tmp" : env.TMPDIR || tmpdir();
  const own = await makeTemporary(parent);
  const folder = own.path;
  const temp = join(folder, "tmp");
  const caches = Object.fromEntries(CACHES.map((name) => [name, join(temp, ".cache", name)]));
  const home = realPath(env.HOME || homedir());
  const findAllowed = allowedFolders(allow);
  const findCredentials = hiddenCredentials(env, allow);
  const proxy = createProxy(env);
  /** The locks of the running commands, each with the root of its workspace. */
  const locks = new Map<Locked, string>();
  let jail: Jail;

  async function exempt({ root }: Workspace): Promise<AsyncDisposable> {
    const held = new Resources();
    for (const [locked, at] of [...locks]) if (at === root && locked.exempt) held.use(await locked.exempt());
    return held;
  }

  async function close(): Promise<void> {
    proxy[Symbol.dispose]();
    await jail?.[Symbol.asyncDispose]();
    await own[Symbol.asyncDispose]();
  }

  const run: Sandbox["run"] = async (command, execution, scope) => {
    const { workspace, authorize, isCheck } = scope;
    const { root, copy } = workspace;
    const readOnly = scope.mode === "read-only";
    const writeScope = readOnly ? "temp" : jail.overlays ? "copies" : "workspace";
    const denials = [...deny, ...(scope.deny ?? [])];

    const allowed = readOnly
      ? undefined
      : await findAllowed(workspace, { deny: denials, hidden, signal: execution.signal });
    const refreshed = jail.overlays?.refresh(copy);
    // It is awaited later, so this only prevents an unhandled rejection meanwhile.
    refreshed?.catch(() => {});
    const writable = [...workspace.writable, ...(allowed?.writable ?? [])];
    const watchOptions = {
      hasTimeLimit: execution.timeoutMs !== undefined,
      guardsMissingPaths: jail.guardsMissingPaths,
      alsoProtected: allowed?.protected,
    };
    await using watch = readOnly ? undefined : await guard.watch({ ...workspace, writable }, watchOptions);
    // The search for denied files looks through a worktree's mount.
    if (denials.length > 0) await refreshed;
    const denied = [...(await deniedIn(workspace, denials, execution)), ...(allowed?.hidden ?? [])];
    const locked = await lockedIn(workspace, readOnly ? [] : denials, execution);
    locks.set(locked, root);
    using _lock = { [Symbol.dispose]: () => void locks.delete(locked) };
    const credentials = await findCredentials(workspace);
    const opened = credentials.readable.filter(
      (path) => ![...hidden, ...denied].some((each) => below(realPath(each), path)),
    );

    await using resources = new Resources();
    const rules = {
      // A worktree's check gets its own network. Otherwise it could test another agent's server, or find its port
      // taken.
      network: isCheck && copy ? await jail.openNetwork?.(resources) : undefined,
      cwd: workingFolderOf(workspace),
      copy,
      readOnly,
      writable: readOnly ? [temp] : [temp, root, ...writable],
      protected: watch ? [...watch.protected, ...protectedAround(workspace), ...locked.paths] : [],
      readable: [root, ...workspace.writable, ...workspace.readable, ...opened],
      hidden: [...hidden, ...denied, ...credentials.hidden],
      sockets: watch?.sockets ?? [],
    };
    const { argv, lateInput } = jail.wrap(command, rules, refreshed);
    using access = proxy.grantAccess(authorize);
    const variables = {
      ...ACROSS_MOUNTS,
      TMPDIR: temp,
      ...(writeScope === "copies" ? pnpmStore(workspace, command) : caches),
    };
    const all = { ...execution.env, ...variables, ...proxyEnvironment(access, jail.proxyPort) };
    const [result] = await Promise.all([executor.execute(argv, { ...execution, env: all, lateInput }), lateInput]);

    const planted = [
      ...((await watch?.end()) ?? []),
      ...((await allowed?.planted()) ?? []).flatMap(quarantine),
      ...(await locked.sweep()),
    ];
    if (planted.length > 0) await copy?.mount?.refresh();
    const isOwn = (socket: string) => below(temp, socket) || (below(root, socket) && !watch?.sockets.includes(socket));
    const blocked = explainBlocks({
      ...result,
      command,
      isCheck,
      root,
      home,
      writeScope,
      denied: [...denied, ...(copy?.withheld ?? [])],
      credentialRules: credentials.rulesFor(command, result),
      locked: locked.paths.filter(statsOf),
      hasSockets: jail.hasSockets,
      refused: access.refused,
      quarantined: planted,
      unsaved: readOnly ? [] : (jail.overlays?.unsaved(copy, [workingFolderOf(workspace), home]) ?? []),
      sockets: result.exitCode === 0 ? [] : socketsNamedIn(result.excerpt).filter((socket) => !isOwn(socket)),
    });
    return { ...result, blocked };
  };

  try {
    await mkdir(temp);
    jail = await (await loadPlatform()).openJail({ env, bash: executor.bash, proxy: proxy.server, folder });
    const rules = { cwd: temp, readOnly: true, writable: [temp], protected: [], readable: [], hidden, sockets: [] };
    const { signal } = new AbortController();
    const probe = { cwd: temp, env, file: join(folder, "probe.log"), timeoutMs: PROBE_TIMEOUT_MS, signal };
    const { argv, lateInput } = jail.wrap("true", rules);
    const [{ exitCode, excerpt }] = await Promise.all([
      executor.execute(argv, { ...probe, lateInput }),
      jail.listening,
    ]);
    if (exitCode !== 0) throw new Refusal(`The sandbox can't run a command here. ${excerpt.trim()}`);
  } catch (error) {
    await close();
    throw error;
  }

  return {
    run,
    exempt,
    mount: async (copy, layer) => await jail.overlays?.mount(copy, layer),
    [Symbol.asyncDispose]: close,
  };
}
