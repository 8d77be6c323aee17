/** Slash commands, and the help that lists them with the keys. */

import { describeSession, listSessions } from "../client/list.ts";
import { Refusal, ROOT } from "../client/state.ts";
import { ageOf, shortCount } from "../display/figures.ts";
import { didYouMean } from "../display/text.ts";
import { stopQuestion } from "./questions.ts";
import type { Ui } from "./ui.ts";
import { board, cost, type Panel, tasks, workflows } from "./views/panels.ts";
import { dim, grid, tint } from "./views/text.ts";

interface SlashCommand {
  name: string;
  takes?: string;
  help: string;
  run(ui: Ui, argument: string): unknown;
}

const MOST_SESSIONS = 30;

const KEYS = [
  ["Enter", "send; during a turn, this steers it"],
  ["Ctrl-J, Alt-Enter", "start a new line"],
  ["↑ ↓", "go through what you have sent"],
  ["Esc", "interrupt the turn; background work goes on"],
  ["Ctrl-B", "move foreground work to the background"],
  ["Ctrl-X", "stop everything"],
  ["Tab", "select an agent, to read, message, interrupt or stop it"],
  ["PgUp, PgDn, wheel", "scroll"],
  ["Ctrl-O", "show output, mail and reasoning whole"],
  ["Ctrl-Z", "pause Covey, and return to the shell"],
  ["Ctrl-C", "clear the input; twice, leave"],
];

const help: Panel = {
  title: "Help",
  rows(_state, width) {
    const pairs = [...KEYS, ["", ""], ...COMMANDS.map((command) => [syntaxOf(command), command.help])];
    return grid(
      pairs.map(([key = "", text = ""]) => [tint(`  ${key}`, "cyan"), text]),
      width,
    ).flat();
  },
};

const COMMANDS: SlashCommand[] = [
  { name: "/help", help: "list the keys and commands", run: (ui) => ui.open(help) },
  { name: "/tasks", help: "show background commands and workflows", run: (ui) => ui.open(tasks) },
  { name: "/board", help: "show the team's board", run: (ui) => ui.open(board) },
  { name: "/workflow", help: "show each workflow's nodes", run: (ui) => ui.open(workflows) },
  { name: "/cost", help: "show what each agent has spent", run: (ui) => ui.open(cost) },
  {
    name: "/model",
    takes: "[provider/id]",
    help: "show or change the root's model",
    async run(ui, name) {
      if (name) await ui.session.command("setModel", { name });
      ui.tell(
        `The model is ${ui.session.state.agents.get(ROOT)?.spec.model}.${name ? "" : " /model provider/id changes it."}`,
      );
    },
  },
  {
    name: "/budget",
    takes: "[tokens]",
    help: "show or change what a run may spend",
    async run(ui, budget) {
      if (budget) await ui.session.command("setBudget", { budget });
      ui.tell(`A run may spend ${shortCount(ui.session.state.opened?.budget?.tokens ?? 0)} tokens.`);
    },
  },
  { name: "/compact", help: "replace the root's history by a summary", run: compactRoot },
  {
    name: "/background",
    help: "the same as Ctrl-B, which tmux takes",
    run: (ui) => ui.session.command("background", {}),
  },
  {
    name: "/stop",
    takes: "[path or task]",
    help: "stop an agent, a task or everything",
    run(ui, target) {
      if (ui.session.state.tasks.has(target)) return ui.session.command("stopTask", { id: target });
      return target ? ui.session.command("stop", { path: target }) : ui.ask(stopQuestion(ui.session, ROOT));
    },
  },
  { name: "/resume", takes: "[session]", help: "go to another session", run: resume },
  { name: "/new", help: "start a new session", run: (ui) => ui.leave({}) },
  { name: "/mouse", help: "free the mouse to select text, or catch it again", run: (ui) => ui.toggleMouse() },
  { name: "/exit", help: "leave; unfinished work waits for a resume", run: (ui) => ui.leave() },
];

/** A path such as `/etc/hosts` is not a command. */
export function isCommand(text: string): boolean {
  return /^\/[a-z]*(\s|$)/i.test(text);
}

/** The commands that the text is the start of. */
export function completionsOf(text: string): SlashCommand[] {
  return /^\/[a-z]*$/i.test(text) ? COMMANDS.filter(({ name }) => name.startsWith(text.toLowerCase())) : [];
}

export function completionRows(text: string, width: number): string[] {
  const rows = completionsOf(text).map((command, at) => [
    tint(`  ${syntaxOf(command)}`, at === 0 ? "bold" : "reset", "cyan"),
    dim(command.help),
  ]);
  return grid(rows, width).flat();
}

export function runCommand(ui: Ui, text: string): unknown {
  const [word = ""] = text.split(/\s/, 1);
  const [command] = completionsOf(word);
  if (command) return command.run(ui, text.slice(word.length).trim());
  const names = COMMANDS.map(({ name }) => name);
  const advice = didYouMean(word, names, "/help lists them.");
  throw new Refusal(`There is no command ${word}. ${advice} A space in front sends it as a message.`);
}

function syntaxOf({ name, takes }: SlashCommand): string {
  return takes ? `${name} ${takes}` : name;
}

function compactRoot(ui: Ui): Promise<unknown> {
  const last = ui.reader.thread(ROOT).transcript.entries.findLast(({ kind }) => kind !== "result");
  if (!last) throw new Refusal("There is nothing to compact yet.");
  if (last.kind === "compaction") throw new Refusal("The history is only a summary already.");
  if (ui.session.state.agents.get(ROOT)?.pending) ui.tell("The history will be compacted before the next request.");
  return ui.session.command("compact", {});
}

function resume(ui: Ui, name: string): void {
  if (name) {
    const { id, live } = describeSession(name);
    if (live) throw new Refusal(`Session ${id} is open already. \`covey attach ${id}\` shows it.`);
    ui.leave({ resume: id });
    return;
  }
  const rows = listSessions().rows.filter(({ cwd, live }) => !live && cwd === ui.session.state.opened?.cwd);
  const choices = [...rows.take(MOST_SESSIONS)].map((row) => ({
    label: `${row.id} ${ageOf(row.updated).padStart(4)} ago  ${row.prompt ?? ""}`,
    pick: () => ui.leave({ resume: row.id }),
  }));
  if (choices.length === 0) throw new Refusal("This workspace has no other session. `covey ls` lists them all.");
  ui.ask({ title: "Go to which session?", body: () => [], choices });
}
