import { mkdir, mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Workspace } from "../../../core/authority.ts";
import { Refusal } from "../../../core/errors.ts";
import type { CommandOptions, CommandResult, Environment } from "../../../core/shell.ts";
import type { Execution, Executor } from "../execute.ts";
import { explainBlocks } from "./blocked.ts";
import { deniedPaths } from "./denied.ts";
import type { Guard } from "./guard.ts";
import { type Jail, loadPlatform } from "./jail.ts";
import { createProxy, proxyEnvironment } from "./proxy.ts";

const PROBE_TIMEOUT_MS = 30_000;

/** These tools fail if they can't write their cache. The user's own stays read-only, so that it can't be poisoned. */
const CACHES = ["npm_config_cache", "YARN_CACHE_FOLDER", "PIP_CACHE_DIR", "UV_CACHE_DIR", "GOCACHE"];

/** A session's sandbox. Its commands share a temp folder and a network, and each has its own workspace. */
export interface Sandbox extends AsyncDisposable {
  run(
    command: string,
    execution: Execution,
    scope: Pick<CommandOptions, "workspace" | "mode" | "deny" | "authorize">,
  ): Promise<CommandResult>;
}

export interface SandboxOptions {
  env: Environment;
  hidden: string[];
  deny: readonly string[];
  executor: Executor;
  guard: Guard;
}

/** Proves itself on a real command. Throws a `Refusal` that says what is missing. */
export async function openSandbox({ env, hidden, deny, executor, guard }: SandboxOptions): Promise<Sandbox> {
  const folder = await realpath(await mkdtemp(join(env.TMPDIR || tmpdir(), "covey-")));
  const temp = join(folder, "tmp");
  const tempEnv = { TMPDIR: temp, ...Object.fromEntries(CACHES.map((name) => [name, join(temp, ".cache", name)])) };
  const proxy = createProxy(env);
  let jail: Jail;

  async function close(): Promise<void> {
    proxy[Symbol.dispose]();
    await jail?.[Symbol.asyncDispose]();
    // A command may have left a folder that can't be emptied, which is no reason to fail a session.
    await rm(folder, { recursive: true, force: true }).catch(() => {});
  }

  const run: Sandbox["run"] = async (command, execution, { workspace, mode, deny: more = [], authorize }) => {
    const own = [workspace.root, ...workspace.writable];
    const readOnly = mode === "read-only";
    const watched = { isBrief: execution.timeoutMs !== undefined, guardsMissingPaths: jail.guardsMissingPaths };
    await using vigil = readOnly ? undefined : await guard.watch(workspace, watched);
    const places = [execution.cwd, workspace.origin ?? []].flat();
    const denied = await Promise.all(places.map((cwd) => deniedPaths([...deny, ...more], { ...execution, cwd })));
    const rules = {
      writable: readOnly ? [temp] : [temp, ...own],
      protected: vigil?.protected ?? [],
      readable: [...own, ...workspace.readable],
      hidden: [...new Set([...hidden, ...denied.flat()])],
    };
    using pass = proxy.issuePass(authorize);
    const result = await executor.execute(jail.wrap(command, rules), {
      ...execution,
      env: { ...execution.env, ...tempEnv, ...proxyEnvironment(pass, jail.proxyPort) },
    });
    const evidence = { ...result, refused: pass.refused, setAside: (await vigil?.end()) ?? [] };
    return { ...result, blocked: explainBlocks(evidence, mode) };
  };

  try {
    await mkdir(temp);
    jail = await (await loadPlatform()).openJail({ env, bash: executor.bash, proxy: proxy.server, folder });
    const workspace: Workspace = { root: temp, readable: [], writable: [] };
    const { signal } = new AbortController();
    const { exitCode, excerpt } = await run(
      "true",
      { cwd: temp, env, file: join(folder, "probe.log"), timeoutMs: PROBE_TIMEOUT_MS, signal },
      { workspace, mode: "read-only", authorize: () => Promise.reject() },
    );
    if (exitCode !== 0) throw new Refusal(`The sandbox can't run a command here. ${excerpt.trim()}`);
  } catch (error) {
    await close();
    throw error;
  }

  return { run, [Symbol.asyncDispose]: close };
}
