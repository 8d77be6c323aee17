/** The whole screen, from the bottom up. The conversation gets the rows that are left. */
import stringWidth from "string-width";
import { type Agent, isQuiet } from "../client/state.ts";
import { doingOf, traitsOf } from "../display/agents.ts";
import { dollars, percent, shortCount } from "../display/figures.ts";
import { originOf } from "../display/remarks.ts";
import { agentDisplayStatus } from "../display/status.ts";
import { shortPath } from "../display/terminal.ts";
import { brief } from "../display/text.ts";
import { completionRows } from "./commands.ts";
import type { Frame, Size } from "./screen.ts";
import type { Ui } from "./ui.ts";
import { beside, clip, dim, glyphOf, hang, rule, spread, tint, wrap } from "./views/text.ts";
import { timeOf, treeRows } from "./views/tree.ts";

const MOST_INPUT_ROWS = 8;
const MOST_TREE_ROWS = 10;
const MOST_OUTPUT_ROWS = 5;

export function frameOf(ui: Ui, { width: columns, height }: Size): Frame {
  // Terminals disagree on what follows a character in the last column.
  const width = Math.max(10, columns - 1);
  const { state } = ui.session;
  const agent = state.agents.get(ui.pager.path);
  if (!agent) return { rows: [] };
  const share = (part: number) => Math.max(1, Math.floor(height * part));

  const input = ui.editor.layout(width - 2, Math.min(MOST_INPUT_ROWS, share(1 / 4)));
  const typed = ui.editor.text ? input.rows : [dim(placeholderOf(ui, agent))];
  const notice = ui.notice ? hang("  ", tint(ui.notice.text, ui.notice.style), width).slice(0, share(1 / 4)) : [];
  const below = [...completionRows(ui.editor.text, width).slice(0, share(0.6)), ...notice];
  const bottom = [
    rule(width, agent.parent ? tint(`to ${agent.path}`, "magenta") : ""),
    ...beside(tint("❯ ", ui.isInTree ? "dim" : "cyan"), typed),
    rule(width),
    ...(below.length > 0 ? below : [footerOf(ui, agent, width)]),
  ];

  const question = ui.choice
    ? ui.questions.rows(width, height - bottom.length - share(1 / 8))
    : ui.questions.reminder(width);
  const spare = height - bottom.length - question.length - share(1 / 4);
  const treeHeight = Math.min(spare, ui.isInTree ? share(0.4) : Math.min(MOST_TREE_ROWS, share(0.3)));
  const tree = treeRows(state, ui.reader, {
    width,
    height: treeHeight,
    shown: agent.path,
    focused: ui.isInTree,
    since: ui.since,
  });
  const room = Math.max(0, height - bottom.length - question.length - tree.length);
  const main = room > 2 ? mainRows(ui, agent, width, room - 1) : [];
  const back = ui.pager.isBack && !ui.panel ? tint("  ↓ Scrolled back. Esc returns to the end.", "yellow") : "";
  const filler = Array.from({ length: room - main.length }, (_, at) => (main.length + at === room - 1 ? back : ""));

  const rows = [...main, ...filler, ...tree, ...question, ...bottom].slice(-height);
  const cursor = { x: input.x + 2, y: Math.max(0, rows.length - bottom.length + 1 + input.y) };
  return { rows, cursor: ui.isInTree ? undefined : cursor };
}

function mainRows(ui: Ui, agent: Agent, width: number, height: number): string[] {
  const { panel, pager, whole } = ui;
  if (panel) {
    const rows = panel.view.rows(ui.session.state, width, ui.reader);
    const room = height - 2;
    panel.top = Math.max(0, Math.min(panel.top, rows.length - room));
    const shown = rows.slice(panel.top, panel.top + room).map((row) => (typeof row === "string" ? row : row()));
    const keys = `${rows.length > room ? " · PgDn shows more" : ""} · Esc closes`;
    return [rule(width, tint(panel.view.title, "bold") + dim(keys)), "", ...shown];
  }
  const about = [...traitsOf(agent.spec), agent.spec.model].join(" · ");
  const head = agent.parent ? [rule(width, `${tint(agent.path, "bold", "magenta")} ${dim(about)}`)] : [];
  const origin = originOf(agent);
  const opening = agent.parent ? (origin ? [dim(`≡ ${origin}`)] : []) : openingOf(ui, width);
  return [...head, ...pager.rows({ width, whole }, height - head.length, opening, closingOf(ui, agent, width))];
}

function openingOf({ session, local }: Ui, width: number): string[] {
  const place = shortPath(session.state.opened?.cwd ?? "");
  const mode = local ? `permissions: ${local.permissions}` : "attached";
  return [
    ...wrap(`${tint("Covey", "bold", "cyan")} ${tint(place)} ${dim(`· ${mode} · session ${session.id}`)}`, width),
    ...(local?.warnings ?? []).flatMap((warning) => hang(tint("! ", "yellow"), tint(warning, "yellow"), width)),
  ];
}

/** What the agent is doing, what its command has printed so far, and what it has yet to read. */
function closingOf({ session: { state }, reader, home }: Ui, agent: Agent, width: number): string[] {
  const unread = reader.unread(agent.path).map((entry) => {
    return spread(dim(`❯ ${"text" in entry ? brief(entry.text, width) : ""}`), dim("read at its next step"), width);
  });
  const time = timeOf(agent, state);
  const activity = agent.pending?.request !== undefined && reader.lastWords(agent) ? "writing" : doingOf(agent, state);
  const keys = agent.path === home ? " · Esc interrupts" : "";
  const doing = time
    ? [`${clip(`${glyphOf("running")} ${tint(brief(activity), "cyan")}`, width - 28)} ${dim(`· ${time}${keys}`)}`]
    : [];
  const job = time && agent.pending?.calls.values().find((call) => call.job)?.job;
  const lines = job ? reader.tail(job, MOST_OUTPUT_ROWS) : [];
  const output = beside(
    dim("  └ "),
    lines.map((line) => clip(dim(line), width - 4)),
  );
  return doing.length + unread.length > 0 ? ["", ...doing, ...output, ...unread] : [];
}

function placeholderOf({ choice, isInTree }: Ui, agent: Agent): string {
  if (choice) return choice.wants ?? "↑↓ choose · Enter confirms";
  if (isInTree) return `Enter to message ${agent.path}`;
  if (agent.pending) return "Type to steer it";
  return agent.parent ? "Give it more work" : "Ask for anything · /help lists keys and commands";
}

function footerOf({ session: { state }, reader }: Ui, agent: Agent, width: number): string {
  const queued = [...state.busy].filter((each) => agentDisplayStatus(each, state) === "queued").length;
  const atWork = `${state.busy.size - queued} running${queued ? ` · ${queued} queued` : ""}`;
  const work = isQuiet(state) ? dim("idle") : state.suspended ? tint("suspended", "yellow") : tint(atWork, "cyan");

  const { tokens: most = 0, usd: mostUsd = Number.NaN } = state.opened?.budget ?? {};
  const { tokens, usage } = state.run;
  const gauge = (text: string, share: number) => tint(text, share > 0.8 ? "yellow" : "dim");
  const spend = most && gauge(`budget ${shortCount(tokens)}/${shortCount(most)}`, tokens / most);
  const price = usage.usd && gauge(dollars(usage.usd) + (mostUsd ? `/${dollars(mostUsd)}` : ""), usage.usd / mostUsd);
  const { used, window } = reader.thread(agent.path).context;
  const context = window && gauge(`context ${percent(used, window)}`, used / window);
  const facts = `  ${[work, spend, price, context].filter(Boolean).join(dim(" · "))}`;
  const model = dim(agent.spec.model);
  return stringWidth(facts + model) < width - 1 ? spread(facts, model, width) : facts;
}
