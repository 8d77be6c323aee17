/** The events that are worth a line of their own. */

import { ROOT } from "../../core/paths.ts";
import { REINSTALL_NOTE } from "../../core/result.ts";
import { abridge, brief, counted } from "../../core/text.ts";
import { traitsOf } from "../../display/agents.ts";
import { durationOf, spendOf } from "../../display/figures.ts";
import { resultDisplayStatus } from "../../display/status.ts";
import { type Style, styleOf } from "../../display/terminal.ts";
import { describeMergeStep } from "../../extensions/worktrees/state.ts";
import type { Event, State } from "../../index.ts";

export interface ProgressLine {
  text: string;
  style?: Style;
}

/** Long enough for a refusal to name the flag that would allow it. */
const LONGEST_REASON = 400;

/** The most lines for nodes that went well, however large the workflow. */
const MOST_NODES = 200;
const BAR_WIDTH = 20;

export function progressLines(state: State): (event: Event) => ProgressLine | undefined {
  // By agent. A failed request gets a line when it is first retried. If it never is, the result reports it.
  const faults = new Map<string, { error: string; isTold?: boolean }>();
  return (event) => {
    const { type, agent } = event;
    const fault = faults.get(agent);
    if (type === "replied" || type === "agent_result") faults.delete(agent);
    if (type === "request_ended" && event.error && event.error !== fault?.error)
      faults.set(agent, { error: event.error });
    if (type !== "requested" || !fault || fault.isTold) return lineFor(event, state);
    fault.isTold = true;
    return { text: `${agent} is retrying: ${brief(fault.error, LONGEST_REASON)}`, style: "yellow" };
  };
}

function lineFor(event: Event, state: State): ProgressLine | undefined {
  const line = (text: string, style?: Style) => ({ text: `${event.agent} ${text}`, style });
  switch (event.type) {
    case "spawned": {
      const traits = traitsOf(event.spec).join(", ");
      return event.agent === ROOT ? undefined : line(traits ? `spawned (${traits})` : "spawned");
    }
    case "agent_result": {
      const agent = state.agents.get(event.agent);
      if (!agent?.parent) return undefined;
      const { stop_reason, error, duration_ms, branch, merged } = event;
      const status = resultDisplayStatus(stop_reason);
      const how = ["done", "error", status].includes(stop_reason) ? status : `${status} (${stop_reason})`;
      const kept = branch && !merged ? `, kept on ${branch}` : event.install ? `. ${REINSTALL_NOTE}` : "";
      const why = error ? `: ${brief(error, LONGEST_REASON)}` : "";
      return line(
        `${how} in ${durationOf(duration_ms)}, ${spendOf(agent.subtree.usage)}${kept}${why}`,
        styleOf(status),
      );
    }
    case "tool_finished":
      return event.failed
        ? line(`${event.tool} failed: ${brief(event.body.text, LONGEST_REASON)}`, "yellow")
        : undefined;
    case "mail":
      // A check names what failed at the end of its output.
      return event.rejects
        ? line(`was sent back: ${brief(abridge(event.body, 2 * LONGEST_REASON), 3 * LONGEST_REASON)}`, "yellow")
        : undefined;
    case "merged":
      return line(
        `${event.undone ? "took back the merge of" : "merged"} ${event.child}: ${counted(event.files.length, "file")}${event.check ? `, with its check ${event.check}` : ""}`,
      );
    case "merge_step":
      return event.holder ? line(`is ${describeMergeStep(event)}`, "yellow") : undefined;
    case "epoch":
      return event.body ? line("compacted its history", "dim") : undefined;
    case "node_ended":
      return nodeLine(event);
    default:
      return undefined;
  }
}

function nodeLine({ node, status, progress }: Event<"node_ended">): ProgressLine | undefined {
  if (!progress) return undefined;
  const [ended, total] = progress;
  const isRoutine = status === "completed" || status === "skipped";
  if (isRoutine && ended < total && ended % Math.ceil(total / MOST_NODES) !== 0) return undefined;
  const bar = "#".repeat(Math.floor((ended / total) * BAR_WIDTH)).padEnd(BAR_WIDTH, "-");
  return { text: `[${bar}] ${ended}/${total} ${node} ${status}`, style: isRoutine ? undefined : styleOf(status) };
}
