import { CommanderError } from "commander";
import { Refusal } from "../index.ts";
import { EXIT, exitCodeOf, tellError } from "./exit.ts";
import { flush } from "./output.ts";
import { createProgram } from "./program.ts";

// Node 22 calls its SQLite experimental, which users can do nothing about.
const [printWarning] = process.listeners("warning");
process.removeAllListeners("warning").on("warning", (warning) => {
  if (warning.name !== "ExperimentalWarning") printWarning?.(warning);
});

// A closed pipe is not an error, but output that is lost to a full disk is.
let lostOutput: Error | undefined;
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE" && !process.stdout.isTTY) lostOutput = error;
});
process.stderr.on("error", () => {});

process.on("uncaughtException", (error) => {
  tellError(error);
  process.exit(EXIT.failed);
});

/** With no command it is `chat`, but a script that calls plain `covey` gets the help. */
function withCommand(args: string[]): string[] {
  const [first] = args;
  if (first === undefined) return [process.stdin.isTTY && process.stdout.isTTY ? "chat" : "--help"];
  if (/^[^-].*\s/.test(first)) throw new Refusal('A prompt needs a command, as in `covey run "Fix the failing test"`.');
  return first.startsWith("--") && first !== "--help" ? ["chat", ...args] : args;
}

try {
  const args = process.argv.slice(2);
  const program = await createProgram(args);
  await program.parseAsync(withCommand(args), { from: "user" });
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode && EXIT.usage;
  else {
    tellError(error);
    process.exitCode = exitCodeOf(error);
  }
}

await flush(process.stdout);
await new Promise(setImmediate);
if (lostOutput) {
  tellError(`Can't write the output: ${lostOutput.message}`);
  process.exitCode = EXIT.failed;
}
await flush(process.stderr);
process.exit();
