/** Your code starts the children and collects each result as it comes. Run it with `npx node examples/fan-out.ts`. */
import { openSession } from "covey-agents";
import { scriptedModel } from "covey-agents/testing";

// A scripted model needs no key. For a real one, pass a name in the form "provider/id".
const model = scriptedModel(({ task }) => `${task.split(" ").length} words`);

await using session = await openSession({ model, discover: false, maxRunning: 2 });

const lines = { hamlet: "To be or not to be", moby: "Call me Ishmael", genesis: "Let there be light" };
for (const [name, message] of Object.entries(lines)) session.spawn({ name, message });

for (let result = await session.waitAny(); result; result = await session.waitAny()) {
  console.log(`${result.path} ${result.status}: ${result.text}`);
}
console.log(`${session.usage.requests} requests`);
