/** The OpenAI Agents SDK, as in its guide to agents as tools. */
import { Agent, OpenAIProvider, Runner, setTracingDisabled, tool } from "@openai/agents";
import { baseURL, INSTRUCTIONS, MAX_STEPS, READ, SPAWN } from "./tools.js";

setTracingDisabled(true);
const model = await new OpenAIProvider({ baseURL, apiKey: "dummy-key", useResponses: false }).getModel("model");
const agent = (name, tools) => new Agent({ name, model, instructions: INSTRUCTIONS, tools });

const read = tool({ name: "read", description: READ.description, parameters: READ.schema, execute: READ.run });
const spawn = agent("child", [read]).asTool({
  toolName: "spawn_agent",
  toolDescription: SPAWN.description,
  parameters: SPAWN.schema,
  inputBuilder: ({ params }) => params.message,
  // A child streams only if something listens.
  onStream() {},
});

const result = await new Runner().run(agent("root", [read, spawn]), "Start.", { stream: true, maxTurns: MAX_STEPS });
for await (const _event of result);
await result.completed;
