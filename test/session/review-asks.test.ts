import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { latch, start } from "../kit.ts";

const roles = [
  { name: "writer", description: "Writes.", reviewer: "critic" },
  { name: "critic", description: "Reviews." },
];
const approve = () => '{"approved":true,"feedback":"ok"}';

test("a reviewer hears of all that no review has passed, and of nothing older", async () => {
  const held = latch();
  const script = {
    "/root/a": [
      [call("write", { path: "poem.txt", content: "x" })],
      ({ last }) => (/Go on/.test(last) ? "Done." : held.pass("late")),
      "Also done.",
    ],
    "*": approve,
  };
  const { session, lastOf } = await start(script, { roles, tools: codingTools() });
  const a = session.spawn({ name: "a", role: "writer", message: "Write a sonnet." });
  await held.reached;
  await a.interrupt();
  await a.followUp("Go on.");
  await a.wait();
  expect(lastOf("/root/a/review").text).toMatch(/Write a sonnet.*Go on.*poem\.txt/s);
  await a.followUp("Now a haiku.");
  await a.wait();
  expect(lastOf("/root/a/review_2").text).not.toMatch(/sonnet|poem/);
});

test("a reviewer hears of the job that an approved plan was for", async () => {
  const plan = call("send_message", { target: "/root", kind: "plan_request", message: "Rhyme." });
  const { session, lastOf } = await start(
    { "/root/a": [[plan], "Waiting.", "Done."], "*": approve },
    { roles, team: true },
  );
  const a = session.spawn({ name: "a", role: "writer", message: "Write a sonnet.", planRequired: true });
  await a.wait();
  session.team.answerPlan(session.team.plans()[0].id, { approve: true });
  await a.wait();
  expect(lastOf("/root/a/review").text).toContain("Write a sonnet.");
});
