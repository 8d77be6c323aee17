import { onAbort } from "../../core/abort.ts";
import type { Clock } from "../../core/clock.ts";
import type { CommandResult, Environment } from "../../core/shell.ts";
import { createOutput } from "../output.ts";
import { createPipes } from "./pipe.ts";
import { type Argv, findBash, findProgram, type GroupOptions, spawnGroup } from "./process.ts";
import { redacting } from "./redact.ts";

/** Between SIGTERM and SIGKILL: time for git to remove its lock. */
const GRACE_MS = 2_000;

/** What a shell reports for SIGTERM. A command that was cut off never looks like a success. */
const TERMINATED = 143;

export interface Execution extends Pick<GroupOptions, "lateInput"> {
  cwd: string;
  env: Environment;
  file: string;
  stdoutFile?: string;
  timeoutMs?: number;
  signal: AbortSignal;
}

export interface Executor extends Disposable {
  bash: string;
  /** Runs a program to its end, and then ends whatever it left running. */
  execute(argv: Argv, execution: Execution): Promise<Omit<CommandResult, "blocked">>;
}

export function createExecutor(hostEnv: Environment, clock: Clock, secrets: readonly string[]): Executor {
  const pipes = createPipes(findProgram("mkfifo", hostEnv) ?? "/usr/bin/mkfifo");
  return {
    [Symbol.dispose]: pipes[Symbol.dispose],
    bash: findBash(hostEnv),
    async execute([program, ...args], { cwd, env, file, stdoutFile, timeoutMs, signal, lateInput }) {
      using output = createOutput(file);
      const redacted = redacting(secrets, output.write);
      using pipe = await pipes.open(redacted.write);
      using stdoutOnly = stdoutFile ? createOutput(stdoutFile) : undefined;
      const stdout = redacting(secrets, (bytes) => {
        output.write(bytes);
        stdoutOnly?.write(bytes);
      });
      using stdoutPipe = stdoutOnly && (await pipes.open(stdout.write));
      const start = (out: number, err: number) =>
        spawnGroup(program, args, { cwd, env, lateInput, stdio: ["ignore", out, err] });
      await using group = pipe.connect((fd) => stdoutPipe?.connect((out) => start(out, fd)) ?? start(fd, fd));

      const cutOff = Promise.withResolvers<"timeout" | "abort">();
      using _limit = timeoutMs === undefined ? undefined : clock.after(timeoutMs, () => cutOff.resolve("timeout"));
      using _listener = onAbort(signal, () => cutOff.resolve("abort"));
      const allDone = Promise.all([pipe.ended, stdoutPipe?.ended]).then(() => group.exited);
      const ending = await Promise.race([group.exited, allDone, cutOff.promise]);

      if (typeof ending === "string") {
        group.kill("SIGTERM");
        const graceOver = Promise.withResolvers<void>();
        using _grace = clock.after(GRACE_MS, graceOver.resolve);
        await Promise.race([allDone, graceOver.promise]);
      }
      group.kill("SIGKILL");
      stdoutPipe?.flush();
      stdout.end();
      pipe.flush();
      redacted.end();
      const exitCode = typeof ending === "number" ? ending : TERMINATED;
      return { exitCode, timedOut: ending === "timeout", ...output.excerpt() };
    },
  };
}
