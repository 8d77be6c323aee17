/** The AI SDK's own agent loop as the root of a tree. Run it with `npx node examples/ai-sdk-root.ts`. */
import { jsonSchema, type ModelMessage, ToolLoopAgent, tool } from "ai";
import { openRoot } from "covey-agents";
import { byAgent, call, scriptedModel } from "covey-agents/testing";

// A scripted model needs no key. Any AI SDK model can take its place.
const model = scriptedModel(
  byAgent({
    "/root": ({ step, text }) => {
      if (step === 0) return ["tides", "winds"].map((name) => call("spawn_agent", { message: `Study the ${name}.` }));
      return `I have ${text.match(/Finished:/g)?.length ?? 0} of 2 reports.`;
    },
    "*": ({ task }) => `Finished: ${task}`,
  }),
);

await using root = await openRoot({ model, discover: false });

const tools = root.tools.map(({ name, description, inputSchema }) => {
  const execute = async (input: unknown, { abortSignal }: { abortSignal?: AbortSignal }) => {
    const { text, receipt } = await root.call(name, input, abortSignal);
    // This history lives in memory. With a stored one, confirm after it is written.
    root.mail.confirm(receipt);
    return text;
  };
  return [name, tool({ description, inputSchema: jsonSchema(inputSchema), execute })] as const;
});
const agent = new ToolLoopAgent({ model, tools: Object.fromEntries(tools) });

const prompt = "Report on the tides and the winds.";
const messages: ModelMessage[] = [{ role: "user", content: prompt }];
root.begin(prompt);
for (;;) {
  const turn = await agent.stream({ messages });
  messages.push(...(await turn.responseMessages));
  console.log(await turn.text);
  await root.end(await turn.text);

  // Each result starts another turn, until none is owed.
  const mail = await root.mail.next();
  if (!mail) break;
  messages.push({ role: "user", content: mail.text });
  root.mail.confirm(mail.receipt);
}
