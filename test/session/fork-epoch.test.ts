import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { latch, simpleTool, spawn, start } from "../kit.ts";

test("a fork that was cut off by a suspension starts in its parent's new epoch", async () => {
  const held = latch();
  const step = { reasoning: "Hmm.", calls: [call("slow"), spawn("f", { fork_turns: "all" })] };
  const script = { "/root": [step, "over"], "*": () => "forked" };
  const tools = [simpleTool("slow", held.pass)];
  const first = await start(script, { tools });
  first.session.run("go").catch(() => {});
  await held.reached;
  await first.session.close({ suspend: true });

  const more = [...tools, simpleTool("other", () => "")];
  const { session } = await start(script, { places: first.places, resume: "last", tools: more });
  await session.run();
  expect(await session.agent("f").wait()).toMatchObject({ stop_reason: "done", text: "forked" });
});
