/** The least that does the work: node:http and JSON, with no checks, limits or storage. */
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { contentsOf } from "./contents.js";

const [baseUrl, resultBytes] = process.argv.slice(2);

const TOOLS = {
  read: ({ path }) => contentsOf(path, Number(resultBytes)),
  spawn_agent: ({ message }) => answer(message),
};
const tools = Object.keys(TOOLS).map((name) => ({
  type: "function",
  function: { name, parameters: { type: "object" } },
}));

async function ask(messages) {
  const response = await new Promise((resolve, reject) =>
    request(`${baseUrl}/chat/completions`, { method: "POST" }, resolve)
      .on("error", reject)
      .end(JSON.stringify({ model: "model", stream: true, tools, messages })),
  );
  const reply = { role: "assistant", content: "", tool_calls: [] };
  for (const line of (await text(response)).split("\n")) {
    if (!line.startsWith("data: {")) continue;
    const { content, tool_calls = [] } = JSON.parse(line.slice(6)).choices[0]?.delta ?? {};
    reply.content += content ?? "";
    for (const { index, ...call } of tool_calls) {
      if (call.id) reply.tool_calls[index] = call;
      else reply.tool_calls[index].function.arguments += call.function.arguments;
    }
  }
  return reply;
}

async function answer(prompt) {
  const messages = [{ role: "user", content: prompt }];
  for (;;) {
    const reply = await ask(messages);
    if (reply.tool_calls.length === 0) return reply.content;
    const results = reply.tool_calls.map(async ({ id, function: { name, arguments: input } }) => ({
      role: "tool",
      tool_call_id: id,
      content: await TOOLS[name](JSON.parse(input)),
    }));
    messages.push(reply, ...(await Promise.all(results)));
  }
}

await answer("Start.");
