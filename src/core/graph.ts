// Graph logic for workflows and the team board. Nothing recurses, so a chain of any length fits.

export type Edges = (id: string) => Iterable<string>;

/** A depth-first walk. `order` has each node after all that it points to, up to the first cycle. */
function walk(starts: Iterable<string>, edgesOf: Edges): { order: string[]; cycle?: string[] } {
  const order: string[] = [];
  const finished = new Map<string, boolean>();
  const path: { id: string; rest: Iterator<string> }[] = [];
  const enter = (id: string) => {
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

/** A cycle that can be reached from `starts`, as a path that ends where it began: a, b, a. */
export function findCycle(starts: Iterable<string>, edgesOf: Edges): string[] | undefined {
  return walk(starts, edgesOf).cycle;
}

/** `starts` and all that they reach, each after all that it points to. The graph has no cycle. */
export function sorted(starts: Iterable<string>, edgesOf: Edges): string[] {
  return walk(starts, edgesOf).order;
}
