/** LangGraph, as in its guide to subagents: `createAgent` builds each graph, and a tool invokes the child's. */
import { join } from "node:path";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent, tool } from "langchain";
import { baseURL, INSTRUCTIONS, MAX_STEPS, READ, SPAWN } from "./tools.js";

const model = new ChatOpenAI({ model: "model", apiKey: "dummy-key", configuration: { baseURL } });
const agent = (tools, checkpointer) => createAgent({ model, systemPrompt: INSTRUCTIONS, tools, checkpointer });
const asking = (content) => ({ messages: [{ role: "user", content }] });

const read = tool(READ.run, { name: "read", description: READ.description, schema: READ.schema });
const child = agent([read]);
const spawn = tool(async ({ message }) => (await child.invoke(asking(message))).messages.at(-1).text, {
  name: "spawn_agent",
  ...SPAWN,
});

async function sqlite() {
  const { SqliteSaver } = await import("@langchain/langgraph-checkpoint-sqlite");
  return SqliteSaver.fromConnString(join(process.env.COVEY_HOME, "checkpoints.db"));
}

const root = agent([read, spawn], process.argv[4] === "sqlite" ? await sqlite() : undefined);
// This mode makes every model call stream. The model's own `streaming` option would download a tokenizer.
const options = { streamMode: "messages", recursionLimit: 2 * MAX_STEPS, configurable: { thread_id: "1" } };
for await (const _chunk of await root.stream(asking("Start."), options));
