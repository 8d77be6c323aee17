import { someOf } from "../../../display/text.ts";
import { useEvents, useSession } from "../data/session.ts";
import { CallInput } from "../parts/call.tsx";
import { AgentLink, Empty } from "../parts/frame.tsx";
import { usePage } from "../parts/rows.tsx";

export function Changes() {
  const { changes } = useSession().moment;
  const [page, buttons] = usePage(changes);
  const replies = useEvents<"replied">(
    page.flatMap((change) => (change.type === "merged" ? [] : (change.reply ?? []))),
  );
  if (changes.length === 0) return <Empty>No agent has written, edited or merged a file.</Empty>;
  return (
    <section className="cards" aria-label="Changes">
      {buttons}
      {page.map((change) => {
        const time = <time>{new Date(change.time).toLocaleTimeString()}</time>;
        if (change.type === "merged") {
          return (
            <article key={change.seq} className="card">
              <header>
                <AgentLink path={change.agent} /> {change.undone ? "took back the merge of" : "merged"}{" "}
                <AgentLink path={change.child} /> {time}
              </header>
              <small>{someOf(change.files)}</small>
            </article>
          );
        }
        const parts = replies.get(change.reply ?? 0)?.body.content ?? [];
        const call = parts
          .filter((part) => part.type === "tool-call")
          .find(({ toolCallId }) => toolCallId === change.call);
        return (
          <article key={change.seq} className="card">
            <header>
              <AgentLink path={change.agent} /> {change.tool} <code>{String(Object(call?.input).path ?? "")}</code>{" "}
              {time}
            </header>
            {call && <CallInput tool={change.tool} input={call.input} />}
          </article>
        );
      })}
    </section>
  );
}
