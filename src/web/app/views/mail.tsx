import { abridge } from "../../../core/text.ts";
import { mailEntry } from "../../../display/transcript.ts";
import { useEvents, useSession } from "../data/session.ts";
import { AgentLink, Empty } from "../parts/frame.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { usePage } from "../parts/rows.tsx";

/** The recipient's transcript has the whole. */
const LONGEST = 1500;

export function Mail() {
  const { mail, state } = useSession().moment;
  const [page, buttons] = usePage(mail);
  const events = useEvents<"mail" | "agent_result">(page.map(({ seq }) => seq));
  if (mail.length === 0) return <Empty>There is no mail yet.</Empty>;
  return (
    <section className="cards" aria-label="Mail">
      {buttons}
      {page.map((head) => {
        const event = events.get(head.seq);
        const [from, to, label] =
          head.type === "mail"
            ? [head.from, [head.agent], head.kind]
            : [head.agent, head.to, `result: ${head.stop_reason}`];
        const isUnread = to.some((path) => state.agents.has(path) && state.mailboxes.get(path)?.has(head.seq));
        return (
          <article key={head.seq} className="card">
            <header>
              <AgentLink path={from} /> →{" "}
              {to.map((path) => (
                <AgentLink key={path} path={path} />
              ))}
              <span className="pill">{label}</span>
              {isUnread && <span className="pill warn">unread</span>}
              <time>{new Date(head.time).toLocaleTimeString()}</time>
            </header>
            {event && <Markdown text={abridge(mailEntry(event).text, LONGEST)} />}
          </article>
        );
      })}
    </section>
  );
}
