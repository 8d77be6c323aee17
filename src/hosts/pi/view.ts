/** What Pi's user sees of the tree: a widget, notices, dialogs, and the children's spend in Pi's total. */

import { Mutex } from "../../core/mutex.ts";
import { depthOf, HOST, ROOT } from "../../core/paths.ts";
import { lineageOf } from "../../core/state.ts";
import { counted, inert, table } from "../../core/text.ts";
import { nameOf } from "../../display/agents.ts";
import { spendOf } from "../../display/figures.ts";
import { paint } from "../../display/terminal.ts";
import { usageToPi } from "../../extensions/programs/pi/messages.ts";
import {
  type Agent,
  type Approver,
  agentsOf,
  conditionOf,
  type Event,
  type Session,
  type State,
  type Suspension,
} from "../../index.ts";
import { decisionOf, dialogOf } from "../question.ts";
import type { Context, Pi } from "./api.ts";

const WIDGET = "covey";
const REDRAW_MS = 150;
/** Pi shows ten lines of a widget. */
const MOST_AGENTS = 8;
const LIMIT_ADVICE = "Resume Pi with a higher COVEY_BUDGET, or use /covey-stop.";

export function showTree(pi: Pi, context: Context, session: Session): Disposable {
  const { ui, hasUI } = context;
  let timer: NodeJS.Timeout | undefined;
  const draw = () => {
    timer = undefined;
    ui.setWidget(WIDGET, linesOf(session));
  };
  // Each call of Pi's tries to go on, and meets the same limit.
  let told: string | undefined;
  const tellOf = ({ reason, message }: Suspension) => {
    if (reason === "signal" || message === told) return;
    told = message;
    warn(context, `Suspended. ${message}${reason === "budget" ? ` ${LIMIT_ADVICE}` : ""}`);
  };
  const subscription = session.subscribe((event) => {
    if (event.type === "delta") return;
    count(pi, session.state, event);
    if (event.type === "suspended") tellOf(event);
    if (event.type === "mail" && event.from === HOST) told = undefined;
    if (hasUI) timer ??= setTimeout(draw, REDRAW_MS);
  });
  if (hasUI) draw();
  return {
    [Symbol.dispose]() {
      subscription[Symbol.dispose]();
      clearTimeout(timer);
      ui.setWidget(WIDGET, undefined);
    },
  };
}

export function warn({ ui, hasUI }: Context, text: string): void {
  if (hasUI) ui.notify(inert(`Covey: ${text}`), "warning");
  else process.stderr.write(`${paint(`warning: Covey: ${text}`, "yellow")}\n`);
}

/** One dialog at a time, since a new one would replace the last. */
export function dialogApprover({ ui }: Context): Approver {
  const mutex = new Mutex();
  return async (question) => {
    const { signal } = question;
    const { text, choices } = dialogOf(question);
    using _lock = await mutex.take("dialog");
    return decisionOf(signal.aborted ? undefined : await ui.select(text, choices, { signal }));
  };
}

function count(pi: Pi, state: State, event: Event): void {
  if ((event.type !== "replied" && event.type !== "request_ended") || !event.usage || event.agent === ROOT) return;
  const [provider = "", ...model] = state.agents.get(event.agent)?.spec.model.split("/") ?? [];
  pi.appendUsage({ kind: "covey", provider, model: model.join("/"), usage: usageToPi(event.usage), note: event.agent });
}

/** The agents at work and those above them; with none at work, one line. */
function linesOf({ state, id, usage }: Session): string[] | undefined {
  if (state.agents.size <= 1) return undefined;
  const busy = [...state.busy].filter(({ parent }) => parent);
  const wanted = new Set<Agent>(busy.flatMap(lineageOf));
  const shown = agentsOf(state).filter((agent) => agent.parent && wanted.has(agent));
  const rows = shown.slice(0, MOST_AGENTS).map((agent) => {
    const name = "  ".repeat(depthOf(agent.path)) + nameOf(agent);
    return [name, spendOf(agent.subtree.usage), conditionOf(agent, state)];
  });
  const total = `Covey ${id}: ${busy.length} of ${counted(state.agents.size - 1, "agent")} at work, ${spendOf(usage)}`;
  const more = shown.length > MOST_AGENTS ? [`  and ${shown.length - MOST_AGENTS} more`] : [];
  return [total, ...table(rows), ...more].map(inert);
}
