import { brief } from "../../core/text.ts";
import { approvalTitle } from "../../display/agents.ts";
import { paint } from "../../display/terminal.ts";
import type { Session } from "../../index.ts";
import { canAskHere } from "../approvals/approver.ts";
import { tell } from "../output.ts";
import { progressLines } from "./lines.ts";
import { LiveView } from "./live.ts";

/** A line for each notable event and, on a terminal, a live view below them. */
export function showProgress(session: Session): Disposable {
  const view = process.stderr.isTTY && process.env.TERM !== "dumb" ? new LiveView(session) : undefined;
  const lineFor = progressLines(session.state);
  const model = session.state.opened?.settings.model;
  let isIntroduced = view !== undefined;
  const subscription = session.subscribe((event) => {
    if (event.type === "delta") return;
    if (event.type === "approval_requested") {
      view?.makeWay();
      const question = `${approvalTitle(event)}: ${brief(event.subject)}`;
      if (!canAskHere()) tell(`${question}. Answer in the dashboard or with \`covey attach ${session.id}\`.`, "yellow");
    }
    if (event.type === "approval_decided") view?.redraw();
    if (!isIntroduced) tell(`Running session ${session.id}${model ? ` on ${model}` : ""}`);
    isIntroduced = true;
    const line = lineFor(event);
    if (line && !view) tell(line.text, line.style);
    // The view shows a new agent by itself.
    else if (line && event.type !== "spawned") view?.log(paint(line.text, line.style));
  });
  return {
    [Symbol.dispose]() {
      subscription[Symbol.dispose]();
      view?.[Symbol.dispose]();
    },
  };
}
