/** A program on the built library. Its settings come from the environment. */
import { codingTools, openSession, readSession } from "../../dist/lib/index.js";

const JOBS = {
  async run() {
    await using session = await openSession({ tools: codingTools() });
    const { stop_reason, error } = await session.run("Start.");
    if (stop_reason !== "done") throw new Error(error ?? stop_reason);
  },

  async read() {
    const figures = {};
    async function time(name, read) {
      const start = performance.now();
      const events = await read();
      figures[name] = { ms: performance.now() - start, events };
    }
    await time("`readSession`", () => {
      using stored = readSession("last");
      return stored.state.seq;
    });
    await using session = await openSession({ resume: "last" });
    await time("`session.events`", async () => (await Array.fromAsync(session.events(), ({ seq }) => seq)).length);
    await time("`journal.eventsOf` each agent", () =>
      session.agents().reduce((sum, { path }) => sum + session.journal.eventsOf(path).toArray().length, 0),
    );
    console.log(JSON.stringify(figures));
  },
};

await JOBS[process.argv[2]]();
