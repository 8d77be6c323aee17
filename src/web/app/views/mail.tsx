import { abridge } from "../../../display/text.ts";
import { mailEntry } from "../../../display/transcript.ts";
import { useEvents, useSession } from "../data/session.ts";
import { AgentLink, Empty } from "../parts/frame.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { usePage } from "../parts/rows.tsx";

/** Longer mail is shortened here. The recipient's transcript has all of it. */
const LONGEST = 1500;

export function Mail() {
  const { mail, state } = useSession().moment;
  const [page, buttons] = usePage(mail);
  const events = useEvents<"mail" | "agent_result">(page.map(({ seq }) => seq));
  if (mail.length === 0) return <Empty>There is no mail yet.</Empty>;
  return (
    <section className="cards" aria-label="Mail">
      {buttons}
      {page.map((header) => {
        const event = events.get(header.seq);
        const [from, to, label] =
          header.type === "mail"
            ? [header.from, [header.agent], header.kind]
            : [header.agent, header.to, `result: ${header.stop_reason}`];
        const isUnread = to.some((path) => state.agents.has(path) && state.mailboxes.get(path)?.has(header.seq));
        return (
          <article key={header.seq} className="card">
            <header>
              <AgentLink path={from} /> →{" "}
              {to.map((path) => (
                <AgentLink key={path} path={path} />
              ))}
              <span className="pill">{label}</span>
              {isUnread && <span className="pill warn">unread</span>}
              <time>{new Date(header.time).toLocaleTimeString()}</time>
            </header>
            {event && <Markdown text={abridge(mailEntry(event).text, LONGEST)} />}
          </article>
        );
      })}
    </section>
  );
}
