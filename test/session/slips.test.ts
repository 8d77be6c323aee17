/** What a host in plain JavaScript can get wrong. */
import { expect, test } from "vitest";
import { Refusal } from "../../src/index.ts";
import { eventsOf, start } from "../kit.ts";

test("a closed session says that it is closed, and not that it is damaged", async () => {
  const { session } = await start(() => "Done.");
  await session.spawn({ message: "Work." }).wait();
  await session.close();
  expect(() => session.tasks.list()).toThrow(new Refusal("The session is closed."));
});

test.each([undefined, "Done."])("a job that returns %j fails with the cause", async (outcome) => {
  const { session } = await start(() => "Done.");
  const job = { kind: { name: "import", letter: "i" }, description: "An import", run: async () => outcome };
  const ended = await session.tasks.wait(session.tasks.launch(job).id);
  expect(ended.status).toBe("failed");
  expect((await eventsOf(session)).at(-1).body).toBe("A job must return { text }.");
});

test("a prompt that is no string is refused as such", async () => {
  const { session } = await start(() => "Done.");
  await expect(session.run({ prompt: "Go." })).rejects.toThrow("must be a string");
});
