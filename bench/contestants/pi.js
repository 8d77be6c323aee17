/** pi-agent-core, set up as its README and pi-ai's advise. It has no subagents, so a tool runs a second Agent. */
import { Agent } from "@earendil-works/pi-agent-core";
import { createModels, createProvider } from "@earendil-works/pi-ai";
import { contentsOf } from "./contents.js";

const [url, resultBytes, named = "compatible/model"] = process.argv.slice(2);

/** By Covey's name for the provider. Anthropic's client adds the `/v1` itself. */
const APIS = {
  compatible: ["openai-completions", url],
  anthropic: ["anthropic-messages", new URL(url).origin],
  openai: ["openai-responses", url],
};
const [api, baseUrl] = APIS[named.split("/")[0]];
const [createApi] = Object.values(await import(`@earendil-works/pi-ai/api/${api}.lazy`));

const model = {
  ...{ id: "model", name: "Model", api, provider: "bench", baseUrl },
  ...{ reasoning: false, input: ["text"], contextWindow: 10_000_000, maxTokens: 32_000 },
  cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
};
const auth = { apiKey: { name: "Bench", resolve: async () => ({ auth: { apiKey: "dummy-key" } }) } };
const models = createModels();
models.setProvider(createProvider({ id: "bench", name: "Bench", baseUrl, auth, models: [model], api: createApi() }));

function tool(name, description, parameter, run) {
  return {
    ...{ name, label: name, description },
    parameters: { type: "object", properties: { [parameter]: { type: "string" } }, required: [parameter] },
    execute: async (_id, input) => ({ content: [{ type: "text", text: await run(input[parameter]) }], details: {} }),
  };
}

const read = tool("read", "Read a file.", "path", (path) => contentsOf(path, Number(resultBytes)));
const spawn = tool("spawn_agent", "Run a child agent.", "message", (message) => answer(message, [read]));

async function answer(prompt, tools) {
  const agent = new Agent({
    initialState: { systemPrompt: "You are a helpful assistant.", model, tools },
    streamFn: models.streamSimple.bind(models),
  });
  await agent.prompt(prompt);
  const { stopReason, errorMessage, content } = agent.state.messages.at(-1);
  if (stopReason !== "stop") throw new Error(errorMessage ?? stopReason);
  return content[0].text;
}

await answer("Start.", [read, spawn]);
