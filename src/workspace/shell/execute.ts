import { onAbort } from "../../core/abort.ts";
import type { Clock } from "../../core/clock.ts";
import type { CommandResult, Environment } from "../../core/shell.ts";
import { createOutput } from "../output.ts";
import { findProgram, spawnGroup } from "./process.ts";

/** Between SIGTERM and SIGKILL: time for git to remove its lock. */
const GRACE_MS = 2_000;

/**
 * Joins stdout and stderr in one real pipe: Node's own are sockets, on which `> /dev/stderr` fails.
 * `cat` outlasts SIGTERM to pass on the last words.
 */
const JOIN_OUTPUT = `trap '' TERM; exec > >(exec "$0") 2>/dev/null; trap - TERM; "$@" 2>&1; exit`;

export interface Execution {
  cwd: string;
  env: Environment;
  file: string;
  timeoutMs?: number;
  signal: AbortSignal;
}

export interface Executor {
  bash: string;
  /** Runs a program to its end, and then ends whatever it left running. */
  execute(argv: string[], execution: Execution): Promise<Omit<CommandResult, "blocked">>;
}

export function createExecutor(hostEnv: Environment, clock: Clock): Executor {
  const bash = findProgram("bash", hostEnv) ?? "/bin/bash";
  const cat = findProgram("cat", hostEnv) ?? "/bin/cat";
  return {
    bash,
    async execute(argv, { cwd, env, file, timeoutMs, signal }) {
      using output = createOutput(file);
      // With -p this shell, which is outside the sandbox, reads no start-up file.
      await using group = spawnGroup(bash, ["-pc", JOIN_OUTPUT, cat, ...argv], {
        cwd,
        env,
        stdio: ["ignore", "pipe", "ignore"],
      });
      const drained = (async () => {
        for await (const chunk of group.child.stdout ?? []) output.write(chunk);
      })();

      const cutOff = Promise.withResolvers<"timeout" | "abort">();
      using _limit = timeoutMs === undefined ? undefined : clock.after(timeoutMs, () => cutOff.resolve("timeout"));
      using _listener = onAbort(signal, () => cutOff.resolve("abort"));
      const ending = await Promise.race([group.exited, cutOff.promise, drained.then(() => group.exited)]);

      group.kill("SIGTERM");
      using _grace = clock.after(GRACE_MS, () => group.kill("SIGKILL"));
      const [exitCode] = await Promise.all([group.exited, drained]);
      return { exitCode, timedOut: ending === "timeout", ...output.excerpt() };
    },
  };
}
