/** The one extension that a Pi child loads. It asks Covey through Pi's dialogs, which RPC mode puts on stdout. */
import type { ToolSchema } from "../../../core/model.ts";
import type { ModelServer } from "../adapter.ts";

export const KEY_VARIABLE = "COVEY_PI_KEY";

const APIS = new Map([
  ["anthropic", "anthropic-messages"],
  ["openai", "openai-responses"],
  ["google", "google-generative-ai"],
]);

/**
 * Covey runs each call as soon as it is made. Pi's own run of it does nothing, and its result is replaced, so that
 * the model reads what really happened even where Pi would have rejected the arguments.
 */
const BODY = `
export default function (pi) {
  if (provider) pi.registerProvider("covey", provider);
  for (const { name, description, inputSchema } of tools) {
    pi.registerTool({ name, label: name, description, parameters: inputSchema, execute: async () => ({ content: [] }) });
  }
  pi.on("before_provider_request", async (_event, { ui }) => void (await ui.input("request")));
  pi.on("message_end", async ({ message }, { ui }) => {
    if (message.role === "toolResult") return { message: { ...message, ...JSON.parse(await ui.input("result")) } };
  });
}
`;

/** With a `server`, Pi gets the provider `covey`, which leads there. */
export function bridgeFor(tools: ToolSchema[], server: ModelServer | undefined, reasoning: boolean): string {
  const provider = server && {
    // Pi's Anthropic client adds the version itself.
    baseUrl: server.provider === "anthropic" ? server.url.replace(/\/v1$/, "") : server.url,
    api: APIS.get(server.provider) ?? "openai-completions",
    apiKey: server.key ? `$${KEY_VARIABLE}` : "none",
    models: [
      {
        id: server.modelId,
        name: server.modelId,
        contextWindow: server.contextWindow,
        maxTokens: server.maxOutputTokens,
        reasoning,
        input: ["text", "image"],
        cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
      },
    ],
  };
  return `const { tools, provider } = ${JSON.stringify({ tools, provider })};\n${BODY}`;
}
