/** A program on the built library. Its settings come from the environment. */
import { codingTools, openSession, readSession } from "../../dist/lib/index.js";

const JOBS = {
  async run() {
    await using session = await openSession({ tools: codingTools() });
    const { stop_reason, error } = await session.run("Start.");
    if (stop_reason !== "done") throw new Error(error ?? stop_reason);
  },

  async converse(prompts, prompt) {
    await using session = await openSession({ tools: codingTools(), contextWindow: 64_000 });
    const counts = { calls: 0, summaries: 0 };
    session.subscribe(({ type, failed, body }) => {
      if (type === "tool_finished" && !failed) counts.calls++;
      if (type === "epoch" && body) counts.summaries++;
    });
    const start = performance.now();
    for (let n = 0; n < Number(prompts); n++) await session.run(prompt);
    console.log(JSON.stringify({ ms: performance.now() - start, ...counts }));
  },

  async read() {
    const figures = {};
    async function time(name, read) {
      const start = performance.now();
      const events = await read();
      figures[name] = { ms: performance.now() - start, events };
    }
    await time("`readSession` and its events", () => {
      using stored = readSession("last");
      return Array.from(stored.events(), ({ seq }) => seq).length;
    });
    await using session = await openSession({ resume: "last" });
    await time("`session.events`", async () => (await Array.fromAsync(session.events(), ({ seq }) => seq)).length);
    await time("each agent's history", () =>
      session.agents().reduce((sum, { path }) => sum + session.journal.eventsOf(path).toArray().length, 0),
    );
    console.log(JSON.stringify(figures));
  },
};

await JOBS[process.argv[2]](...process.argv.slice(3));
