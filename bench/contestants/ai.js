/** The AI SDK, as in its guide to subagents: a tool runs a second ToolLoopAgent. */
import { isStepCount, ToolLoopAgent, tool } from "ai";
import { baseURL, INSTRUCTIONS, MAX_STEPS, READ, SPAWN } from "./tools.js";

const [provider, id] = (process.argv[4] ?? "compatible/model").split("/");
const settings = { name: "bench", baseURL, apiKey: "dummy-key", includeUsage: true };
const PROVIDERS = {
  compatible: async () => (await import("@ai-sdk/openai-compatible")).createOpenAICompatible(settings),
  anthropic: async () => (await import("@ai-sdk/anthropic")).createAnthropic(settings),
  openai: async () => (await import("@ai-sdk/openai")).createOpenAI(settings),
};
const model = (await PROVIDERS[provider]())(id);
// The server stores nothing.
const providerOptions = provider === "openai" ? { openai: { store: false } } : undefined;
const agent = (tools) =>
  new ToolLoopAgent({ model, providerOptions, instructions: INSTRUCTIONS, tools, stopWhen: isStepCount(MAX_STEPS) });
const answer = async (who, prompt) => await (await who.stream({ prompt })).text;

const read = tool({ description: READ.description, inputSchema: READ.schema, execute: READ.run });
const child = agent({ read });
const spawn = tool({
  description: SPAWN.description,
  inputSchema: SPAWN.schema,
  execute: ({ message }) => answer(child, message),
});

await answer(agent({ read, spawn_agent: spawn }), "Start.");
