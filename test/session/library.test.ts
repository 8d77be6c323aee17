import { jsonSchema, tool } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { call, scriptedModel } from "../../src/testing/index.ts";
import { latch, start } from "../kit.ts";

const echo = ({ last }) => last;

test("AI SDK tools are validated, run and can ask for approval", async () => {
  const weather = tool({
    description: "Weather",
    inputSchema: z.object({ city: z.string() }),
    execute: ({ city }) => ({ city, degrees: 3 }),
  });
  const pay = tool({ inputSchema: jsonSchema({ type: "object" }), needsApproval: true, execute: () => "paid" });
  const { session } = await start(
    { "/root": [[call("weather", { city: "Oslo" }), call("weather", { city: 7 }), call("pay", {})], echo] },
    { tools: [{ weather, pay }] },
  );
  expect((await session.run("go")).text).toMatch(
    /^{"city":"Oslo","degrees":3}\nThe arguments don't fit[\s\S]*nobody to ask/,
  );
});

test("waitAny gives each result once, in the order of arrival, and never wakes the root", async () => {
  const slow = latch();
  const { session, requestsOf } = await start({ "/root/slow": [() => slow.pass("slow")], "*": ["fast"] });
  for (const name of ["slow", "fast"]) session.spawn({ name, message: "go" });
  expect((await session.waitAny()).path).toBe("/root/fast");
  expect(await session.waitAny({ timeoutMs: 5 })).toBeUndefined();
  slow.open();
  expect((await session.waitAny()).path).toBe("/root/slow");
  expect([await session.waitAny(), requestsOf("/root")]).toEqual([undefined, []]);
});

test("two sessions in one process share no agents", async () => {
  const [one, two] = [await start(() => "one"), await start(() => "two")];
  const results = await Promise.all(
    [one, two].map(({ session }) => session.spawn({ name: "a", message: "go" }).wait()),
  );
  expect(results).toMatchObject([
    { path: "/root/a", text: "one" },
    { path: "/root/a", text: "two" },
  ]);
});

test("subscribers see streamed text, which the journal doesn't store", async () => {
  const { session } = await start(() => ({ text: "abcdef", chunks: 3 }));
  const deltas = [];
  session.subscribe((event) => event.type === "delta" && deltas.push(event.text));
  await session.run("go");
  expect(deltas).toEqual(["ab", "cd", "ef"]);
  expect((await Array.fromAsync(session.events())).map(({ type }) => type)).not.toContain("delta");
});

test("the root's history can be compacted on request, with no other request", async () => {
  const { session, model } = await start(({ system, text }) =>
    system.includes("summarise") ? "THE SUMMARY" : `${text.includes("THE SUMMARY")}`,
  );
  await session.run("first");
  await session.compact();
  await session.compact();
  expect(model.requests).toHaveLength(2);
  expect((await session.run("second")).text).toBe("true");
  expect(model.requests).toHaveLength(3);
});

test("the model can change between turns, and the budget after a suspension", async () => {
  const other = scriptedModel(() => "other");
  const { session } = await start(() => ({ reasoning: "hm", text: "main" }), { models: { other }, budget: 100 });
  expect((await session.run("go")).suspended.reason).toBe("budget");
  session.setBudget({ budget: 100_000 });
  expect((await session.run()).text).toBe("main");
  session.setModel("other");
  expect([(await session.run("again")).text, other.rejected]).toEqual(["other", []]);
});
