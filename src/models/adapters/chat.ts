/** OpenAI chat completions. As in `assembled.ts`, the provider package builds the request and converts the answer. */
import type { IncomingMessage } from "node:http";
import { OpenAICompatibleChatLanguageModel } from "@ai-sdk/openai-compatible";
import type { Message, ModelRequest } from "../../core/model.ts";
import type { Endpoint, ProviderAdapter } from "../adapter.ts";
import { NoStream } from "../faults.ts";
import { assertOk, bodyOf, connect } from "../http.ts";
import { isOutput, toReply } from "../reply.ts";
import { Completion } from "./completion.ts";
import { readEvents } from "./events.ts";
import { forOpenRouter, withOpenRouterDetails } from "./openrouter.ts";
import { callOptions } from "./prompt.ts";

const STREAMING = { stream: true, stream_options: { include_usage: true } };
const LONG_HISTORY = 16;

export function chatAdapter({ name, modelId, url, key, env }: Endpoint): ProviderAdapter {
  const model = new OpenAICompatibleChatLanguageModel(modelId, { provider: name, url: () => url });
  const send = connect(url, env);
  const path = new URL(`${url}/chat/completions`).pathname;
  const headers = {
    "content-type": "application/json",
    "user-agent": "covey",
    ...(key && { authorization: `Bearer ${key}` }),
  };
  const openRouter = name === "openrouter";

  /**
   * The encoded end of the request, cached because agents of a role share their tools, which are most of a short
   * request.
   */
  const encodedTools = new WeakMap<ModelRequest["tools"], Buffer>();

  /** Keyed by the first message. A long history is encoded once, rather than at every step. */
  const longHistories = new WeakMap<Message, { system: string; history: Message[]; parts: Buffer[] }>();

  function encodedPrefixOf({ system, messages }: ModelRequest) {
    const encoded = messages[0] && longHistories.get(messages[0]);
    const isPrefix =
      encoded?.system === system && encoded.history.every((message, index) => message === messages[index]);
    return isPrefix ? encoded : undefined;
  }

  async function post(request: ModelRequest, signal: AbortSignal): Promise<IncomingMessage> {
    let ending = encodedTools.get(request.tools);
    const { system, messages: history } = request;
    const encoded = encodedPrefixOf(request);
    const unsent = encoded ? { system: "", messages: history.slice(encoded.history.length) } : {};
    const options = callOptions({ ...request, ...unsent, ...(ending && { tools: [] }) }, model);
    const prepared = await model.prepareRequest(openRouter ? forOpenRouter(options) : options);
    const { tools, messages, ...settings } = prepared.body as { tools?: unknown; messages: unknown[] };
    ending ??= Buffer.from(`],${JSON.stringify({ tools, ...STREAMING }).slice(1)}`);
    encodedTools.set(request.tools, ending);
    // Each message is encoded separately, because one character beyond Latin-1 doubles the size of the whole string.
    const added = messages.map((message, index) =>
      Buffer.from((encoded || index > 0 ? "," : "") + JSON.stringify(message)),
    );
    const parts = encoded ? [...encoded.parts, Buffer.concat(added)] : added;
    // OpenRouter's cache breakpoints move, so its earlier messages change.
    if (history[0] && history.length >= LONG_HISTORY && !openRouter) {
      longHistories.set(history[0], { system, history: [...history], parts });
    }
    const opening = Buffer.from(`${JSON.stringify(settings).slice(0, -1)},"messages":[`);
    return send(path, { headers, body: Buffer.concat([opening, ...parts, ending]), signal });
  }

  return async (request, call) => {
    const response = await post(request, call.signal);
    await assertOk(response);
    if (/json|html/.test(response.headers["content-type"] ?? "")) {
      throw new NoStream(`${url} sent no stream: ${await bodyOf(response)}`);
    }
    call.onBegin();
    const completion = new Completion(call.onDelta, request.maxOutputTokens);
    await readEvents(response, call, completion);
    const result = await model.convertResponse({ body: completion.assemble() });
    const reply = toReply(result.content.filter(isOutput), result);
    return openRouter ? withOpenRouterDetails(reply, completion) : reply;
  };
}
