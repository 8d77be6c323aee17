/** The commands and their arguments. Each one's code is loaded when it is called. */
import { Command, Option } from "commander";
import { tellError } from "./exit.ts";
import { addRunFlags, addSetupFlags, repeated } from "./flags.ts";

const SESSION = 'its id, the start of that, or "last"';
const HINTS = `
Start with \`covey demo\`, which needs no key, or \`covey run "Fix the failing test"\`.
\`covey --version\` prints the version.`;

export async function createProgram(args: string[]): Promise<Command> {
  const program = new Command("covey")
    .description("Runs a tree of agents that loses nothing and never runs away.")
    .addHelpText("after", HINTS)
    .helpOption("-h, --help", "show help")
    .helpCommand("help [command]", "show a command's help")
    .exitOverride()
    .configureHelp({ subcommandTerm: (command) => `${command.name()} ${command.usage().replace(/\[options\] ?/, "")}` })
    .configureOutput({ outputError: (text) => tellError(text.replace(/^error: /, "")) });

  addSetupFlags(program.command("chat"))
    .description("talk to the agents in a terminal UI; plain `covey` does this")
    .option("--resume <session>", `go on with a session: ${SESSION}`)
    .option("--panes", "inside tmux, give each teammate a pane")
    .action(async (flags) => (await import("./commands/chat.ts")).chat(flags));

  addRunFlags(program.command("run"))
    .description("give the agents a job, and print the answer")
    .argument("[prompt...]", "the job; with - or none it is read from stdin")
    .action(async (words, flags) => (await import("./commands/run.ts")).run(words, flags));

  addRunFlags(program.command("resume"))
    .description("go on after a stop or a crash, or with a new prompt")
    .argument("<session>", SESSION)
    .argument("[prompt...]", "more work; with - it is read from stdin")
    .option("--rerun <node>", "run a workflow's node again; can repeat", repeated)
    .option("--done <node>", "take a node whose outcome is unknown as done; can repeat", repeated)
    .action(async (session, words, flags) => (await import("./commands/run.ts")).run(words, flags, session));

  program
    .command("demo")
    .description("watch a whole job on a sample repository, with a scripted model")
    .option("--json", "print one event a line, and last the result")
    .action(async (flags) => (await import("./demo/demo.ts")).demo(flags));

  addSetupFlags(program.command("mcp"))
    .description("serve the tools to Codex, opencode or another MCP host, on stdio")
    .option("--resume <session>", `go on with a session: ${SESSION}`)
    .action(async (flags) => (await import("./commands/mcp.ts")).mcp(flags));

  const flow = program
    .command("flow")
    .description("run, check or draw a workflow file")
    .usage("run|check|graph <file>");
  if ((args[0] === "help" ? args[1] : args[0]) === "flow") (await import("./commands/flow.ts")).addFlow(flow);

  program
    .command("ls")
    .description("list the sessions, latest first")
    .option("--json", "print them as one JSON array")
    .action(async (flags) => (await import("./commands/ls.ts")).ls(flags));

  program
    .command("show")
    .description("show a session's tree, or one agent's transcript")
    .argument("<session>", SESSION)
    .argument("[path]", "an agent, such as /root/audit")
    .option("--memory", "show what the session learnt instead")
    .action(async (session, path, flags) => (await import("./commands/show.ts")).show(session, path, flags));

  program
    .command("export")
    .description("print a session's journal, one JSON event a line")
    .argument("<session>", SESSION)
    .action(async (session) => (await import("./commands/export.ts")).exportSession(session));

  program
    .command("rm")
    .description("remove sessions, and keep their unmerged branches")
    .argument("<sessions...>", `for each, ${SESSION}`)
    .action(async (sessions) => (await import("./commands/rm.ts")).rm(sessions));

  program
    .command("send")
    .description("send a message to an agent of a running session")
    .usage("<session> [path] <message>")
    .argument("<session>", SESSION)
    .argument("<path>", "the agent, such as /root/audit; leave it out for the root")
    .argument("[message...]", "read at its next step; an idle agent goes back to work")
    .action(async (session, first, rest) => (await import("./commands/send.ts")).send(session, first, rest));

  program
    .command("stop")
    .description("stop a running or suspended session, or one agent and all below it")
    .argument("<session>", SESSION)
    .argument("[path]", "an agent, such as /root/audit")
    .action(async (session, path) => (await import("./commands/stop.ts")).stop(session, path));

  program
    .command("ui")
    .description("serve the dashboard on this machine, and print its address")
    .argument("[session]", `the one to open: ${SESSION}`)
    .option("--port <number>", "the port (default: a free one)")
    .action(async (session, flags) => (await import("./commands/ui.ts")).ui(session, flags));

  program
    .command("attach")
    .description("open the terminal UI on a live session of another process")
    .argument("<session>", SESSION)
    .argument("[path]", "the agent to show first")
    .action(async (session, path) => (await import("./commands/attach.ts")).attach(session, path));

  addSetupFlags(program.command("merge"), ["permissions", "allow"])
    .description("bring an agent's worktree into the workspace")
    .argument("<session>", SESSION)
    .argument("<path>", "the agent, such as /root/port")
    .option("--check <command>", "run this in place of the agent's check")
    .option("--skip-check", "run no check")
    .addOption(new Option("--undo", "take its last merge out again").conflicts(["check", "skipCheck"]))
    .action(async (session, path, flags) => (await import("./commands/merge.ts")).merge(session, path, flags));

  addSetupFlags(program.command("roles"), ["model", "baseUrl"])
    .description("list the roles found, and the faults in their files")
    .option("--json", "print one JSON object")
    .action(async (flags) => (await import("./commands/roles.ts")).roles(flags));

  addSetupFlags(program.command("dream"), ["dream", "model", "baseUrl"])
    .description("merge this project's sessions into its memory")
    .option("--force", "skip all gates but the lock")
    .option("--dry-run", "show the diff, and write nothing")
    .option("--refine", "add one pass by the model")
    .option("--budget <tokens>", "for that pass (default: 50000)")
    .action(async (flags) => (await import("./commands/dream.ts")).dream(flags));

  const connection = ["temporal", "gitRemote", "worktreeSetup", "model", "baseUrl", "contextWindow"] as const;
  const limits = [
    "permissions",
    "allow",
    "ask",
    "deny",
    "maxRunning",
    "toolTimeout",
    "streamTimeout",
    "retries",
  ] as const;
  addSetupFlags(program.command("worker"), [...connection, ...limits])
    .description("run remote agents for sessions on other machines")
    .action(async (flags) => (await import("./commands/worker.ts")).worker(flags));

  addSetupFlags(program.command("doctor"), ["model", "baseUrl", "permissions", "allow", "ask", "deny", "worktreeSetup"])
    .description("check the set-up, and say what to install")
    .option("--check <command>", "also try this check in a scratch worktree")
    .action(async (flags) => (await import("./commands/doctor.ts")).doctor(flags));

  return program;
}
