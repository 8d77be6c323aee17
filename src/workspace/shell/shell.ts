import { existsSync } from "node:fs";
import { abortable } from "../../core/abort.ts";
import type { Copy } from "../../core/authority.ts";
import type { Clock } from "../../core/clock.ts";
import { messageOf, Refusal } from "../../core/errors.ts";
import type { CommandOptions, CommandResult, Environment, Shell } from "../../core/shell.ts";
import { explainHiddenCheckout, relocatedText, relocatedVariables } from "./copy.ts";
import { createExecutor, type Executor } from "./execute.ts";
import type { Argv } from "./process.ts";
import type { Guard } from "./sandbox/guard.ts";
import type { CheckoutHider } from "./sandbox/jail.ts";
import type { Sandbox } from "./sandbox/sandbox.ts";

/** Linux takes 128 KiB in one argument. */
const LONGEST_COMMAND = 120_000;

/** A folder can't be renamed while a mount shows some of its files. `mv` copes with that by itself. */
const RENAMES = /\bgit\b.*\bmv\b|rename/i;

/** Nobody is there to page, edit or type a password. `TERM` and colours stay the user's, since tests depend on them. */
const UNATTENDED = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  GIT_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  DEBIAN_FRONTEND: "noninteractive",
  npm_config_update_notifier: "false",
};

export interface ShellOptions {
  env: Environment;
  /** Paths that a sandboxed command can't read, apart from its own workspace's paths inside them. */
  hidden: string[];
  /** The session's allow rules. A folder that they let agents edit is writable for commands too. */
  allow?: readonly string[];
  /** The session's deny rules. What they forbid reading is hidden too. */
  deny?: readonly string[];
  /** Kept out of the output, since a file that a command prints may hold a provider's key. */
  secrets?: readonly string[];
  clock: Clock;
}

export function createShell({ env, hidden, allow = [], deny = [], secrets = [], clock }: ShellOptions): Shell {
  const closing = new AbortController();
  /** The running commands, each with the folder of its worktree, if any. */
  const running = new Map<Promise<unknown>, string | undefined>();
  let executor: Executor | undefined;
  let guard: Promise<Guard> | undefined;
  let checkoutHider: Promise<CheckoutHider | undefined> | undefined;
  let closed: Promise<void> | undefined;
  let probe: Promise<{ sandbox?: Sandbox; problem?: string }> | undefined;

  function getExecutor(): Executor {
    executor ??= createExecutor(env, clock, secrets);
    return executor;
  }

  function getGuard(): Promise<Guard> {
    guard ??= import("./sandbox/guard.ts").then(({ Guard }) => new Guard(hidden));
    return guard;
  }

  function getCheckoutHider(): Promise<CheckoutHider | undefined> {
    checkoutHider ??= import("./sandbox/jail.ts")
      .then(async ({ loadPlatform }) => (await loadPlatform()).openCheckoutHider(env))
      .catch(() => undefined);
    return checkoutHider;
  }

  async function probeOnce() {
    if (!probe) closing.signal.throwIfAborted();
    probe ??= import("./sandbox/sandbox.ts")
      .then(async ({ openSandbox }) =>
        openSandbox({ env, hidden, allow, deny, executor: getExecutor(), guard: await getGuard() }),
      )
      .then((sandbox) => ({ sandbox }))
      .catch((error) => ({ problem: messageOf(error) }));
    return await probe;
  }

  async function run(given: string, options: CommandOptions): Promise<CommandResult> {
    const { workspace, mode, escalate, isCheck, file, stdoutFile, timeoutMs } = options;
    const { root, copy } = workspace;
    const command = isCheck && copy && !copy.mount ? relocatedText(given, copy) : given;
    checkCommand(command, options);
    const signal = AbortSignal.any([options.signal, closing.signal]);
    const outside = mode === "full" || escalate;
    const { sandbox, problem } = outside ? {} : await abortable(probeOnce(), signal);
    signal.throwIfAborted();

    const offline = copy && (await import("./package-managers.ts")).uvOffline(workspace, command);
    const variables = { ...offline, ...env, ...UNATTENDED, ...options.env };
    const execution = {
      cwd: root,
      env: { ...variables, ...relocatedVariables(variables, workspace) },
      file,
      stdoutFile,
      timeoutMs,
      signal,
    };
    const explained = (result: CommandResult) =>
      copy && process.platform === "darwin" ? explainHiddenCheckout(copy, result, isCheck) : result;
    if (!sandbox || RENAMES.test(command)) await copy?.makeWhole?.();
    if (sandbox)
      return explained(await makeWholeAfterFailedRename(await sandbox.run(command, execution, options), copy));
    if (mode === "read-only") throw new Refusal(`In read-only mode a command needs the sandbox. ${problem}`);

    const { bash, execute } = getExecutor();
    const argv: Argv = [bash, "-c", command];
    const hidingArgv = copy && (copy.mount || isCheck) ? (await getCheckoutHider())?.(argv, copy, root) : undefined;
    await copy?.mount?.refresh();
    await using _exemption = await (await guard)?.exempt(workspace);
    await using _unlocked = await (await probe)?.sandbox?.exempt(workspace);
    const start = async () => ({ ...(await execute(hidingArgv ?? argv, execution)), blocked: [] });
    if (hidingArgv) return explained(await start());
    if (!isCheck || !copy) return await start();
    const { refuseFalsePass } = await import("./false-pass.ts");
    return await refuseFalsePass(start, { command, copy, env: execution.env, signal });
  }

  /** Registers work that `close` must wait for. */
  function track<Result>(work: Promise<Result>, folder?: string): Promise<Result> {
    running.set(work, folder);
    return work.finally(() => running.delete(work));
  }

  async function close(): Promise<void> {
    closing.abort(new Refusal("The session's shell is closed."));
    await Promise.allSettled(running.keys());
    using _executor = executor;
    await (await probe)?.sandbox?.[Symbol.asyncDispose]();
  }

  return {
    env,
    sandboxed: async () => (await probeOnce()).sandbox !== undefined,
    sandboxProblem: async () => (await probeOnce()).problem,
    mount: (copy, layer) => track(probeOnce().then(({ sandbox }) => sandbox?.mount(copy, layer))),
    watch: async (workspace) => (await getGuard()).watch(workspace),
    permit: (path) => void guard?.then((loaded) => loaded.permit(path)).catch(() => {}),
    run: (command, options) => track(run(command, options), options.workspace.copy?.folder),
    isBusy: (folder) => running.values().some((each) => each === folder),
    [Symbol.asyncDispose]() {
      closed ??= close();
      return closed;
    },
  };
}

/**
 * A thin worktree can't rename a backed folder. After such a failure it is made whole, and the model is told to retry.
 */
async function makeWholeAfterFailedRename(result: CommandResult, copy: Copy | undefined): Promise<CommandResult> {
  if (!copy?.makeWhole || !/cross-device link|EXDEV/i.test(result.excerpt)) return result;
  await copy.makeWhole();
  return {
    ...result,
    blocked: ["A folder couldn't be renamed in this worktree, and now it can. Run that again.", ...result.blocked],
  };
}

function checkCommand(command: string, { workspace, mode, escalate }: CommandOptions): void {
  if (command.includes("\0")) throw new Refusal("A command can't contain a NUL character.");
  if (Buffer.byteLength(command) > LONGEST_COMMAND) {
    throw new Refusal(`A command can have ${LONGEST_COMMAND} bytes at most. Write it to a file and run that.`);
  }
  if (mode === "read-only" && escalate) throw new Refusal("In read-only mode no command runs outside the sandbox.");
  if (!existsSync(workspace.root)) throw new Refusal(`The workspace ${workspace.root} no longer exists.`);
}
