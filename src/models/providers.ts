import type { Endpoint, ProviderAdapter } from "./adapter.ts";
import { streamAdapter } from "./adapters/stream.ts";
import { sdkFetch } from "./http.ts";

export type Env = Endpoint["env"];

export interface Provider {
  /** The default base URL. Its path is added to a base URL that has none. */
  url?: string;
  urlVariable?: string;
  /** The variables that may hold the key, in order of preference. */
  keys: string[];
  keyOptional?: boolean;
  defaultId?: string;
  /** Bare ids that belong to this provider. */
  ids?: RegExp;
  priced?: boolean;
  /** For a provider whose server, not the model, sets the window. */
  contextWindow?(env: Env): number;
  connect(endpoint: Endpoint): Promise<ProviderAdapter>;
}

function settings({ url, key, env }: Endpoint) {
  return { baseURL: url, apiKey: key, fetch: sdkFetch(url, env) };
}

const chat = async (endpoint: Endpoint) => (await import("./adapters/chat.ts")).chatAdapter(endpoint);

/** In the order in which a key picks the default model. */
export const PROVIDERS: ReadonlyMap<string, Provider> = new Map(
  Object.entries<Provider>({
    anthropic: {
      url: "https://api.anthropic.com/v1",
      urlVariable: "ANTHROPIC_BASE_URL",
      keys: ["ANTHROPIC_API_KEY"],
      defaultId: "claude-sonnet-5-5",
      ids: /^claude-/,
      priced: true,
      connect: async (endpoint) => (await import("./adapters/anthropic.ts")).anthropicAdapter(endpoint),
    },
    openai: {
      url: "https://api.openai.com/v1",
      urlVariable: "OPENAI_BASE_URL",
      keys: ["OPENAI_API_KEY"],
      defaultId: "gpt-6.1-sol",
      ids: /^(gpt-|codex-|o\d(-|$))/,
      priced: true,
      connect: async (endpoint) => (await import("./adapters/openai.ts")).openaiAdapter(endpoint),
    },
    google: {
      url: "https://generativelanguage.googleapis.com/v1beta",
      keys: ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GOOGLE_API_KEY"],
      defaultId: "gemini-3.8-flash",
      ids: /^gemini-/,
      priced: true,
      async connect(endpoint) {
        const { createGoogle } = await import("@ai-sdk/google");
        return streamAdapter(createGoogle(settings(endpoint))(endpoint.modelId));
      },
    },
    deepseek: {
      url: "https://api.deepseek.com",
      keys: ["DEEPSEEK_API_KEY"],
      defaultId: "deepseek-v4-pro",
      ids: /^deepseek-/,
      priced: true,
      async connect(endpoint) {
        const { createDeepSeek } = await import("@ai-sdk/deepseek");
        return streamAdapter(createDeepSeek(settings(endpoint))(endpoint.modelId));
      },
    },
    openrouter: {
      url: "https://openrouter.ai/api/v1",
      keys: ["OPENROUTER_API_KEY"],
      defaultId: "anthropic/claude-sonnet-5.5",
      priced: true,
      connect: chat,
    },
    ollama: {
      url: "http://localhost:11434/v1",
      keys: ["OLLAMA_API_KEY"],
      keyOptional: true,
      contextWindow: (env) => Number(env.OLLAMA_CONTEXT_LENGTH) || 32_768,
      connect: async (endpoint) => (await import("./adapters/ollama.ts")).ollamaAdapter(endpoint),
    },
    compatible: { keys: ["COVEY_API_KEY"], keyOptional: true, connect: chat },
  }),
);
