/** Graphs as lists in which each node follows its needs. A node with `ms` makes one model request that takes so long. */

function seeded(seed) {
  let state = seed;
  return (bound) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % bound;
  };
}

const graph = (count, nodeAt) =>
  Array.from({ length: count }, (_, index) => {
    const { needs, ms } = nodeAt(index);
    return { name: `n${index}`, needs: [...new Set(needs)].map((need) => `n${need}`), ms };
  });

export const SHAPES = {
  /** Four chains of five, each with its slow node at another depth. */
  chains: () =>
    graph(20, (index) => ({
      needs: index % 5 ? [index - 1] : [],
      ms: index % 5 === Math.floor(index / 5) ? 1000 : 100,
    })),
  random(count) {
    const below = seeded(1);
    const needsOf = (index) => Array.from({ length: index && below(3) }, () => below(index));
    return graph(count, (index) => ({ needs: needsOf(index), ms: 100 + below(400) }));
  },
  line: (count) => graph(count, (index) => ({ needs: index ? [index - 1] : [] })),
  wide: (count) => graph(count, () => ({ needs: [] })),
  /** Layers of ten, in which each node needs two of the layer before. */
  layers: (count) =>
    graph(count, (index) => ({
      needs: index < 10 ? [] : [index - 10, index - 10 - (index % 10) + ((index + 1) % 10)],
    })),
};

export function criticalPath(nodes) {
  const ends = new Map();
  for (const { name, needs, ms } of nodes) ends.set(name, ms + Math.max(0, ...needs.map((need) => ends.get(need))));
  return Math.max(...ends.values());
}
