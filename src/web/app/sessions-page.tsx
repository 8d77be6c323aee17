import { useEffect, useState } from "react";
import { compact, counted, priceOf, roughly, tokensOf } from "../../cli/format.ts";
import type { Status } from "../../core/result.ts";
import type { Listing } from "../messages.ts";
import { useAnswer } from "./data/server.ts";
import { Empty, Header, Problem } from "./parts/frame.tsx";
import { Pill, STATUSES } from "./parts/status.tsx";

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
            <SessionRow key={row.id} {...row} />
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

function SessionRow({ id, status, prompt, error, cwd, agents, usage, updated }: Listing["rows"][number]) {
  return (
    <li>
      <a href={`#session=${id}`}>
        <Pill look={STATUSES[status as Status] ?? ["bad", status]} />
        <span className="what">
          <strong>{prompt ?? error ?? "No work yet"}</strong>
          <small>{[id, cwd].filter(Boolean).join("  ·  ")}</small>
        </span>
        <span>{agents !== undefined && counted(agents, "agent")}</span>
        <span>{usage && `${compact(tokensOf(usage))} tokens`}</span>
        <span>{usage?.usd !== undefined && priceOf(usage)}</span>
        <span>{updated && `${roughly(Date.now() - Date.parse(updated))} ago`}</span>
      </a>
    </li>
  );
}
