import { expect, test } from "vitest";
import { simulate } from "./simulate.ts";

test.each([1, 2, 3])("merges lose, double and add nothing in seed %i", { timeout: 300_000 }, async (seed) => {
  const { failure } = await simulate(seed);
  expect(failure, `npm run simulate:merges -- --seeds 1 --from ${seed}`).toBeUndefined();
});
