/** Background work and teams on the built library, with the journal on. Prints its figures as JSON. */
import assert from "node:assert/strict";
import { codingTools, defineTool } from "../../dist/lib/index.js";
import * as z from "../../node_modules/zod/index.js";
import { open } from "../contestants/covey-session.js";

const [job, size] = [process.argv[4], Number(process.argv[5])];

async function timed(work) {
  const [start, cpu] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(cpu);
  return { wall: (performance.now() - start) / 1000, cpu: (user + system) / 1e6 };
}

const JOBS = {
  /** A small command goes first, so that loading the shell doesn't count as output. */
  async output() {
    await using session = await open({ tools: codingTools(), permissions: "full" });
    await session.run("1000");
    const before = process.memoryUsage.rss();
    await session.run(String(size));
    const { id, status } = session.tasks.list().at(-1);
    assert.equal(status, "completed");
    assert.equal(session.tasks.output(id, { offset: size - 1 }).offset, size);
    return { addedBytes: process.resourceUsage().maxRSS * 1024 - before };
  },

  /** From the sender's first request until the recipient's model has been sent the last message. */
  async mail() {
    await using session = await open();
    const reader = session.spawn({ name: "reader", message: "Stand by." });
    await reader.wait();
    return await timed(async () => {
      await session.spawn({ name: "sender", message: "Send." }).wait();
      await reader.followUp("Count your mail.");
      assert.equal((await reader.wait()).text, String(size));
    });
  },

  async board() {
    const done = [];
    const input = z.object({ id: z.int() });
    const work = defineTool({ name: "work", description: "Do an item.", input, run: ({ id }) => void done.push(id) });
    await using session = await open({ team: true, tools: [work] });
    await session.parallel(Array(50).fill("Stand by."), { teammate: true });
    const times = await timed(async () => {
      for (let id = 1; id <= size; id++) session.team.createItem({ title: "job" });
      await session.run();
    });
    assert.equal(new Set(done).size, size);
    assert(session.team.items().every(({ status }) => status === "completed"));
    return { ...times, twice: done.length - size, requests: session.usage.requests - 50 };
  },
};

console.log(JSON.stringify(await JOBS[job]()));
