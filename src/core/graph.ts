// Graph logic for workflows and the team board. Nothing recurses, so a chain of any length fits.

type Edges<Id> = (id: Id) => Iterable<Id>;

/**
 * A depth-first walk. `order` has each node after all that it points to, up to the first `cycle`, which is a path
 * that ends where it began: a, b, a.
 */
export function walk<Id>(starts: Iterable<Id>, edgesOf: Edges<Id>): { order: Id[]; cycle?: Id[] } {
  const order: Id[] = [];
  const finished = new Map<Id, boolean>();
  const path: { id: Id; rest: Iterator<Id> }[] = [];
  const enter = (id: Id) => {
    finished.set(id, false);
    path.push({ id, rest: edgesOf(id)[Symbol.iterator]() });
  };
  for (const start of starts) {
    if (!finished.has(start)) enter(start);
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const next = top.rest.next();
      if (next.done) {
        finished.set(top.id, true);
        order.push(top.id);
        path.pop();
      } else if (!finished.has(next.value)) enter(next.value);
      else if (!finished.get(next.value)) {
        const ids = path.map(({ id }) => id);
        return { order, cycle: [...ids.slice(ids.indexOf(next.value)), next.value] };
      }
    }
  }
  return { order };
}
