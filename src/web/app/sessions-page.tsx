import { useEffect, useState } from "react";
import { ageOf, dollars, shortCount, tokensOf } from "../../display/figures.ts";
import { type SessionRow, sessionDisplayStatus } from "../../display/session.ts";
import { counted } from "../../display/text.ts";
import type { Listing } from "../routes.ts";
import { useAnswer } from "./data/requests.ts";
import { Empty, Header, Problem } from "./parts/frame.tsx";
import { Pill } from "./parts/status.tsx";

const PAGE = 30;
const REFRESH_MS = 5000;

export function SessionsPage() {
  const [limit, setLimit] = useState(PAGE);
  const [round, setRound] = useState(0);
  const { value, problem } = useAnswer<Listing>(`?limit=${limit}`, round);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setRound((last) => last + 1), REFRESH_MS);
    return () => clearInterval(timer);
  }, []);
  return (
    <>
      <title>Covey</title>
      <Header />
      <Problem text={problem} />
      <main className="sessions">
        <h1>Sessions</h1>
        {value?.total === 0 && (
          <Empty>
            There are no sessions yet. Try <code>covey demo</code>.
          </Empty>
        )}
        <ul>
          {value?.rows.map((row) => (
            <SessionLink key={row.id} {...row} />
          ))}
        </ul>
        {value && value.total > limit && (
          <button type="button" onClick={() => setLimit(limit + PAGE)}>
            Show more
          </button>
        )}
      </main>
    </>
  );
}

function SessionLink({ id, status, partial, prompt, error, cwd, agents, usage, updated }: SessionRow) {
  return (
    <li>
      <a href={`#session=${id}`}>
        <Pill of={sessionDisplayStatus({ status, partial })} />
        <span className="what">
          <strong>{prompt ?? error ?? "No work yet"}</strong>
          <small>{[id, cwd].filter(Boolean).join("  ·  ")}</small>
        </span>
        <span>{agents !== undefined && counted(agents, "agent")}</span>
        <span>{usage && `${shortCount(tokensOf(usage))} tokens`}</span>
        <span>{usage?.usd !== undefined && dollars(usage.usd)}</span>
        <span>{updated && `${ageOf(updated)} ago`}</span>
      </a>
    </li>
  );
}
