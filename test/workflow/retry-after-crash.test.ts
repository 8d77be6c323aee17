import { expect, test } from "vitest";
import { next, repository } from "../kit.ts";
import { BROKEN, crashed, echo, flow } from "./kit.ts";

test("a retry that a crash cut off before its agent existed is told why the last attempt failed", async () => {
  const nodes = { a: { prompt: "a", isolation: "worktree", retries: 1 } };
  const first = await flow({ nodes }, () => BROKEN, { places: repository({ f: "" }) });
  const run = first.run();
  await next(first.session, ({ type, attempt }) => type === "node_started" && attempt === 1);
  const places = crashed(first.places);
  await run;

  const { session, model } = await flow(undefined, echo, { places, resume: "last" });
  await session.run();
  expect(model.requests[0].last).toMatch(/an earlier attempt at a.*broken/s);
});
