/** What a worker needs of the journal. It is derived, so there is no outbox that a crash could lose. */
import type { Event, EventSource } from "../../core/events.ts";
import { parentOf } from "../../core/paths.ts";
import type { Agent } from "../../core/state.ts";
import { deliverable } from "../../tree/mail.ts";
import type { Tree } from "../../tree/tree.ts";
import type { SessionUpdate } from "./log.ts";

/**
 * The update for all that follows event `from`. It leaves out what workers have recorded since event `began`, where the
 * workflow started, since its log has that already.
 */
export function updateFor(tree: Tree, agent: Agent, from: number, began: number): Omit<SessionUpdate, "terms"> {
  const { journal, state } = tree;
  const own: Event[] = [];
  let skip = 0;
  for (const event of journal.eventsOf(agent.path, { from })) {
    if (event.type === "remote_synced") skip = event.seq > began ? event.count : 0;
    else if (skip > 0) skip--;
    else own.push(event);
  }
  const letters = deliverable(tree, agent).filter(({ seq }) => seq > from);
  const cited = new Map(letters.map(({ seq }): [number, Event] => [seq, journal.event(seq)]));
  for (const event of own) for (const other of citedBy(journal, event)) cited.set(other.seq, other);
  for (const { seq } of own) cited.delete(seq);
  return { agent: agent.path, until: state.seq, own, cited: [...cited.values()], letters };
}

function* citedBy(journal: EventSource, event: Event): Generator<Event> {
  if (event.type === "delivered") for (const seq of event.mail) yield journal.event(seq);
  if (event.type === "epoch" && event.persona) yield journal.event(event.persona.prompt);
  if (event.type !== "spawned") return;
  const { prompt, fork } = event.spec;
  yield journal.event(prompt);
  for (const inherited of fork ? journal.eventsOf(parentOf(event.agent) ?? "", { until: fork.until }) : []) {
    yield inherited;
    yield* citedBy(journal, inherited);
  }
}
