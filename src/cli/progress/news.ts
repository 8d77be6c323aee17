/** The events that are worth a line of their own. */
import type { Event } from "../../core/events.ts";
import { ROOT } from "../../core/paths.ts";
import type { State } from "../../core/state.ts";
import { brief } from "../../core/text.ts";
import { flowProgress } from "../flow-progress.ts";
import { counted, durationOf, STATUS_STYLES, spendOf, traitsOf } from "../format.ts";
import type { Style } from "../output.ts";

export interface News {
  text: string;
  style?: Style;
}

/** Long enough for a refusal to name the flag that would allow it. */
const LONGEST_REASON = 400;

export function followNews(state: State): (event: Event) => News | undefined {
  // By agent. A fault is news once it is retried, since otherwise a result reports it; and only the first time.
  const faults = new Map<string, { error: string; isTold?: boolean }>();
  return (event) => {
    const { type, agent } = event;
    const fault = faults.get(agent);
    if (type === "replied" || type === "agent_result") faults.delete(agent);
    if (type === "request_ended" && event.error && event.error !== fault?.error)
      faults.set(agent, { error: event.error });
    if (type !== "requested" || !fault || fault.isTold) return newsOf(event, state);
    fault.isTold = true;
    return { text: `${agent} is retrying: ${brief(fault.error, LONGEST_REASON)}`, style: "yellow" };
  };
}

function newsOf(event: Event, state: State): News | undefined {
  const line = (text: string, style?: Style) => ({ text: `${event.agent} ${text}`, style });
  switch (event.type) {
    case "spawned": {
      const traits = traitsOf(event.spec).join(", ");
      return event.agent === ROOT ? undefined : line(traits ? `spawned (${traits})` : "spawned");
    }
    case "agent_result": {
      const agent = state.agents.get(event.agent);
      if (!agent?.parent) return undefined;
      const { status, stop_reason, error, duration_ms, branch, merged } = event;
      const how = ["done", "error", status].includes(stop_reason) ? status : `${status} (${stop_reason})`;
      const kept = branch && !merged ? `, kept on ${branch}` : "";
      const why = error ? `: ${brief(error, LONGEST_REASON)}` : "";
      const style = event.partial ? "yellow" : STATUS_STYLES[status];
      return line(`${how} in ${durationOf(duration_ms)}, ${spendOf(agent.subtree.usage)}${kept}${why}`, style);
    }
    case "tool_finished":
      return event.failed
        ? line(`${event.tool} failed: ${brief(event.body.text, LONGEST_REASON)}`, "yellow")
        : undefined;
    case "mail":
      return event.rejects ? line(`was sent back: ${brief(event.body, LONGEST_REASON)}`, "yellow") : undefined;
    case "merged":
      return line(`merged ${event.child}: ${counted(event.files.length, "file")}`);
    case "epoch":
      return event.body ? line("compacted its history", "dim") : undefined;
    default: {
      const text = flowProgress(event);
      return text ? { text } : undefined;
    }
  }
}
