/** The commands and their arguments. Each one's code is loaded when it is called. */
import { Command } from "commander";
import { tellError } from "./exit.ts";
import { addRunFlags } from "./flags.ts";

export async function createProgram(args: string[]): Promise<Command> {
  const program = new Command("covey")
    .description("Runs a tree of agents that loses nothing and never runs away.")
    .helpOption("-h, --help", "show help")
    .helpCommand("help [command]", "show a command's help")
    .exitOverride()
    .configureOutput({ outputError: (text) => tellError(text.replace(/^error: /, "")) });

  addRunFlags(program.command("run"))
    .description("give the agents a job, and print the answer")
    .argument("[prompt...]", "the job; with - or none it is read from stdin")
    .action(async (words, flags) => (await import("./commands/run.ts")).run(words, flags));

  addRunFlags(program.command("resume"))
    .description("go on after a stop or a crash, or with a new prompt")
    .argument("<session>", SESSION)
    .argument("[prompt...]", "more work; with - it is read from stdin")
    .action(async (session, words, flags) => (await import("./commands/run.ts")).run(words, flags, session));

  program
    .command("demo")
    .description("watch a whole job on a sample repository, with a scripted model")
    .option("--json", "print one event a line, and last the result")
    .action(async (flags) => {
      const code: unknown = await (await import("./demo/demo.ts")).demo(flags);
      if (typeof code === "number") process.exitCode = code;
    });

  const flow = program.command("flow").description("run, check or draw a workflow file");
  if ((args[0] === "help" ? args[1] : args[0]) === "flow") (await import("./flow.ts")).addFlow(flow);

  return program;
}

const SESSION = 'its id, the start of that, or "last"';
