/** Mastra, with a tool that runs a second Agent. Its `agents` option would also send each child the root's history. */
import { Agent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";
import { baseURL, INSTRUCTIONS, MAX_STEPS, READ, SPAWN } from "./tools.js";

const model = { id: "bench/model", url: baseURL, apiKey: "dummy-key" };
const agent = (id, tools) => new Agent({ id, name: id, model, instructions: INSTRUCTIONS, tools });
const answer = async (who, prompt) =>
  await (await who.stream(prompt, { maxSteps: MAX_STEPS, toolCallConcurrency: 1000 })).text;

const read = createTool({ id: "read", description: READ.description, inputSchema: READ.schema, execute: READ.run });
const child = agent("child", { read });
const spawn = createTool({
  id: "spawn_agent",
  description: SPAWN.description,
  inputSchema: SPAWN.schema,
  execute: ({ message }) => answer(child, message),
});

await answer(agent("root", { read, spawn_agent: spawn }), "Start.");
