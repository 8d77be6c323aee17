import { cpSync } from "node:fs";
import { join } from "node:path";
import { jsonSchema, tool } from "ai";
import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { scratch, simpleTool, spawn, start } from "../kit.ts";

const script = ({ system, last }) => {
  if (system.includes("summarise")) return "A summary.";
  return /Prompt \d+$/.test(last) ? [call("page", {})] : "Read.";
};
const options = { tools: [simpleTool("page", () => "word ".repeat(600))], contextWindow: 8000 };

test("after several summaries, a live session asks exactly what a reopened copy does", async () => {
  const live = await start(script, options);
  for (let n = 0; n < 20; n++) await live.session.run(`Prompt ${n}`);
  await live.session.agent("/root").send("Mail between turns.");
  expect(live.model.requests.filter(({ system }) => system.includes("summarise")).length).toBeGreaterThan(1);

  const home = scratch().home;
  cpSync(join(live.places.home, "sessions"), join(home, "sessions"), { recursive: true });
  const copy = await start(script, { ...options, places: { ...live.places, home }, resume: live.session.id });
  for (const { session } of [live, copy]) await session.run("And now?");
  expect(live.lastOf("/root").text).toContain("Mail between turns.");
  expect(copy.lastOf("/root").messages).toEqual(live.lastOf("/root").messages);
});

test("a summary lists the files that were used, and no task among them", async () => {
  const moves = [
    [spawn("c", { run_in_background: false })],
    [call("task_output", { task_id: "c" }), call("read", { path: "notes" })],
  ];
  const { session, lastOf } = await start(
    ({ agent, step, text, tools }) =>
      agent === "/root" && tools.length > 0 && !text.includes("replaced by") ? (moves[step] ?? "Done.") : "Done.",
    { places: scratch({ notes: "" }), tools: codingTools() },
  );
  await session.run("Go.");
  expect(lastOf("/root").messages.at(-1).results).toMatchObject([{ failed: false }, { failed: false }]);
  await session.compact();
  await session.run("More.");
  expect(lastOf("/root").text).toContain("replaced by");
  expect(lastOf("/root").text).toContain("Files that you used last: notes.\n");
});

test("a compaction that found nothing to summarise doesn't come back in a later turn", async () => {
  const first = await start(() => "Done.");
  await first.session.run("One.");
  await first.session.compact();
  await Promise.all([first.session.run("Two."), first.session.compact()]);
  await first.session.close();
  const { session, model } = await start(() => "Done.", { places: first.places, resume: first.session.id });
  await session.run("Three.");
  expect(model.requests.map(({ system }) => system.includes("summarise"))).toEqual([false]);
});

test("a tool that writes into its input doesn't change the history", async () => {
  const sort = tool({ inputSchema: jsonSchema({ type: "object" }), execute: ({ list }) => list.sort().join() });
  const moves = [[call("sort", { list: ["b", "a"] })]];
  const { session, lastOf } = await start(({ step }) => moves[step] ?? "Done.", { tools: [{ sort }] });
  await session.run("Go.");
  expect(JSON.stringify(lastOf("/root").messages).replaceAll("\\", "")).toContain('["b","a"]');
  expect(lastOf("/root").last).toBe("a,b");
});
