/** A display of your own, which prints the tree and answers approvals. Run it with `npx node examples/display.ts`. */
import {
  agentsOf,
  type Client,
  codingTools,
  conditionOf,
  connect,
  listen,
  openSession,
  readTranscript,
} from "covey-agents";
import { byAgent, call, scriptedModel } from "covey-agents/testing";

/** It works the same on `createClient(session)`. */
async function display(client: Client, prompt: string): Promise<void> {
  const { state } = client;
  const transcript = readTranscript(client.journal, "/root");
  using _events = client.subscribe(async (event) => {
    transcript.apply(event);
    if (event.type !== "approval_requested") return;
    for (const agent of agentsOf(state)) console.log(`${agent.path}: ${conditionOf(agent, state)}`);
    await client.command("decide", { id: event.id, decision: { verdict: "deny", reason: "Not today." } });
  });
  await client.command("run", { prompt });
  for (const entry of transcript.entries) if ("text" in entry) console.log(`[${entry.kind}] ${entry.text}`);
}

// The session, which would usually be in another process. Its model is scripted.
const write = call("write", { path: "notes.txt", content: "Hello" });
const model = scriptedModel(byAgent({ "/root": [[write], ({ last }) => last] }));
await using session = await openSession({ model, discover: false, tools: codingTools(), permissions: "ask" });
await using _socket = listen(session);

using client = await connect(session.id);
await client.registerApprover();
await display(client, "Write a note.");
