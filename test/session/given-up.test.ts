import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { count, start } from "../kit.ts";

test("an item isn't offered again to a teammate that gave it up, but the next one is", async () => {
  const script = ({ last }) => {
    const id = Number(/#(\d)/.exec(last)?.[1]);
    if (last.includes("An item is ready")) return [call("board_update", { id, status: "in_progress" })];
    if (!last.includes("in_progress")) return "Over.";
    return [call("board_update", id === 1 ? { id, owner: "" } : { id, status: "completed" })];
  };
  const { session, lastOf } = await start(script, { team: true, budget: 400_000 });
  await session.spawn({ name: "a", message: "go", teammate: true }).wait();
  for (const title of ["Impossible", "Easy"]) session.team.createItem({ title });
  await session.run();
  expect(count(lastOf("/root/a").text, "An item is ready")).toBe(2);
  expect(session.team.items().map(({ status }) => status)).toEqual(["pending", "completed"]);
});
