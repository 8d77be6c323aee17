import { ModelError } from "../../core/model.ts";
import { estimateTokens } from "../../core/usage.ts";
import type { Endpoint, ProviderAdapter } from "../adapter.ts";
import { bodyOf, connect } from "../http.ts";
import { chatAdapter } from "./chat.ts";

const SMALLEST_DEFAULT_WINDOW = 4_096;

/** Ollama silently drops what doesn't fit its window, and a chat request can't widen it. Such a reply is refused. */
export function ollamaAdapter(endpoint: Endpoint): ProviderAdapter {
  const { modelId, url, env, contextWindow } = endpoint;
  const chat = chatAdapter(endpoint);
  const send = connect(url, env);
  const path = new URL("api/ps", url).pathname;

  /** Only a loaded model has a window, so this is asked after a reply. Unknown on Ollama's cloud. */
  async function servedWindow(signal: AbortSignal): Promise<number | undefined> {
    const body = await bodyOf(await send(path, { headers: {}, signal }));
    const { models }: { models: { name: string; context_length?: number }[] } = JSON.parse(body);
    return models.find(({ name }) => name === modelId || name === `${modelId}:latest`)?.context_length;
  }

  return async (request, call) => {
    const reply = await chat(request, call);
    const size = estimateTokens(JSON.stringify(request));
    if (size <= SMALLEST_DEFAULT_WINDOW) return reply;
    const window = await servedWindow(call.signal).catch(() => undefined);
    if (!window || window >= Math.min(size, contextWindow)) return reply;
    throw new ModelError(
      "account",
      `Ollama gives ${modelId} only ${window} tokens of context, and drops the rest. ` +
        `Restart it with OLLAMA_CONTEXT_LENGTH=${contextWindow}, or pass --context-window ${window}.`,
    );
  };
}
