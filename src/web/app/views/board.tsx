import { type BoardItemState, type BoardItemStatus, ITEM_STATUSES, teamOf } from "../../../client/state.ts";
import { blockersOf } from "../../../display/remarks.ts";
import { brief } from "../../../display/text.ts";
import { useEvents, useSession } from "../data/session.ts";
import { AgentLink, Empty } from "../parts/frame.tsx";
import { usePage } from "../parts/rows.tsx";

const TITLES: Record<BoardItemStatus, string> = {
  pending: "Pending",
  in_progress: "In progress",
  completed: "Completed",
};

export function Board() {
  const { items } = teamOf(useSession().moment.state);
  if (items.size === 0) return <Empty>The board is empty. A team's work items appear here.</Empty>;
  const columns = Map.groupBy(items.values(), ({ status }) => status);
  return (
    <section className="board" aria-label="Board">
      {ITEM_STATUSES.map((status) => (
        <Column key={status} title={TITLES[status]} items={columns.get(status) ?? []} />
      ))}
    </section>
  );
}

function Column({ title, items }: { title: string; items: BoardItemState[] }) {
  const [page, buttons] = usePage(items.toReversed());
  const events = useEvents<"item_created">(page.map(({ seq }) => seq));
  return (
    <section className="cards" aria-label={title}>
      <h2>
        {title} <small>{items.length}</small>
      </h2>
      {page.map((item) => {
        const { id, seq, title, owner } = item;
        const obstacles = blockersOf(item);
        return (
          <article key={id} className="card">
            <strong>
              <small>#{id}</small> {title}
            </strong>
            <small>{brief(events.get(seq)?.body ?? "", 300)}</small>
            <header>
              {owner && <AgentLink path={owner} />}
              {obstacles && <span className="pill warn">{obstacles}</span>}
            </header>
          </article>
        );
      })}
      {buttons}
    </section>
  );
}
