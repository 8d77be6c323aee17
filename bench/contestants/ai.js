/** The AI SDK, as in its guide to subagents: a tool runs a second ToolLoopAgent. */
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { isStepCount, ToolLoopAgent, tool } from "ai";
import { baseURL, INSTRUCTIONS, MAX_STEPS, READ, SPAWN } from "./tools.js";

const model = createOpenAICompatible({ name: "bench", baseURL, apiKey: "dummy-key", includeUsage: true })("model");
const agent = (tools) =>
  new ToolLoopAgent({ model, instructions: INSTRUCTIONS, tools, stopWhen: isStepCount(MAX_STEPS) });
const answer = async (who, prompt) => await (await who.stream({ prompt })).text;

const read = tool({ description: READ.description, inputSchema: READ.schema, execute: READ.run });
const child = agent({ read });
const spawn = tool({
  description: SPAWN.description,
  inputSchema: SPAWN.schema,
  execute: ({ message }) => answer(child, message),
});

await answer(agent({ read, spawn_agent: spawn }), "Start.");
