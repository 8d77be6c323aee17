/**
 * A unit's way into the journal and back. A workflow keeps nothing else: after a crash or an edit it walks its graph
 * from the start, and takes from here each unit whose key is unchanged.
 */
import type { EventHeader } from "../../core/events.ts";
import { agentOf, endingAt } from "./nodes/agent.ts";
import type { AttemptWithFailure, RunContext } from "./nodes/attempt.ts";
import { valueAsText } from "./references.ts";
import type { NodeEnding, Outcome, Unit } from "./unit.ts";

const CUT_OFF: NodeEnding = { status: "unknown", text: "The process ended while it ran, so its outcome is unknown." };

/** How the unit ended before, or the attempt whose agent can go on. Undefined if it must run again. */
export function previousRunOf(
  context: RunContext,
  { name, key, work, node }: Unit,
): NodeEnding | AttemptWithFailure | undefined {
  const last = context.workflow.nodes.get(name);
  if (last?.key !== key) return undefined;
  const cutOff = work.kind === "agent" || node.spec.idempotent ? undefined : CUT_OFF;
  if (last.type === "node_ended") {
    // Going on after a suspension doesn't undo what someone stopped on purpose.
    const staysStopped = last.status === "stopped" && last.result && last.workflow === context.workflow.id;
    if (last.status === "completed" || staysStopped) return endingOf(context, last);
    return last.status === "unknown" ? cutOff : undefined;
  }
  const { attempt, call, spent } = last;
  if (!call) return cutOff;
  const agent = agentOf(context, call);
  // An agent that was stopped with its workflow is replaced.
  if (!agent?.pending && agent?.lastStop === "stopped") return undefined;
  return { attempt, call, spent, failure: context.tree.journal.event<"node_started">(last.seq).body };
}

/** An outcome that the journal already has keeps its number, and with it the keys of all its dependants. */
export function recordEnd(
  { tree, workflow }: RunContext,
  { name, item, key }: Pick<Unit, "name" | "item" | "key">,
  { status, text, output, result }: NodeEnding,
  blocks: boolean,
  progress?: EventHeader<"node_ended">["progress"],
): Outcome {
  const last = workflow.nodes.get(name);
  const isSame = last?.type === "node_ended" && last.key === key && last.status === status;
  const isKnown = isSame && (!blocks || (result !== undefined && result === last.result));
  const { seq } = isKnown
    ? last
    : tree.record(workflow.id, {
        type: "node_ended",
        workflow: workflow.id,
        node: name,
        key,
        status,
        result,
        progress,
        body: result ? {} : { text: text === valueAsText(output) ? undefined : text, output },
      });
  return { name, item, status, text, output, result, seq, blocks };
}

function endingOf(context: RunContext, { seq, status, result }: EventHeader<"node_ended">): NodeEnding {
  if (result !== undefined) return endingAt(context, result);
  const { text, output } = context.tree.journal.event<"node_ended">(seq).body;
  return { status, output, text: text ?? valueAsText(output) };
}
