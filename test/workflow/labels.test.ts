import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { start } from "../kit.ts";
import { BROKEN, flow } from "./kit.ts";

const review = { for_each: ["a.js", "b.js"], prompt: "Review {{item}}" };

/** The root's history once it has run this workflow, in which the review of b.js fails. */
async function heardOf(workflow, options) {
  const { session, lastOf } = await start(
    {
      "/root": [[call("run_workflow", { workflow: JSON.stringify(workflow) })], "ok"],
      "*": ({ task }) => (task.includes("b.js") ? BROKEN : "Fine."),
    },
    options,
  );
  await session.run("go");
  return lastOf("/root").text;
}

test("a node gets its job and each result under the workflow's name, and with the element", async () => {
  const { run, lastOf } = await flow({
    name: "audit",
    nodes: { review, sum: { needs: ["review"], prompt: "Sum up" } },
  });
  await run();
  const { text } = lastOf("/root/sum");
  expect(text).toContain('from="review[1]" status="completed" workflow="audit" item="b.js">');
  expect(text).toMatch(/<task agent="root\/sum" from="\w+" workflow="audit">/);
});

test("a workflow's result has its name, and the element of each answer and failure", async () => {
  const heard = await heardOf({ name: "audit", nodes: { review } });
  expect(heard).toMatch(/<task-notification task="\w+" status="failed" workflow="audit">/);
  expect(heard).toContain("## review[0] (a.js)\nFine.");
  expect(heard).toContain("## review[1] (b.js) (failed)");
});

test("a coordinator is told the element of each node that it can start", async () => {
  expect(await heardOf({ mode: "guided", nodes: { review } }, { coordinator: true })).toContain(
    "review[0] (a.js), review[1] (b.js).",
  );
});
