/**
 * OpenAI chat completions. The provider package builds the request and converts the answer, but the stream is read
 * here: its `doStream` passes each chunk through five web streams and a schema, which is most of a fan-out's CPU.
 */
import type { IncomingMessage } from "node:http";
import { OpenAICompatibleChatLanguageModel } from "@ai-sdk/openai-compatible";
import { createParser } from "eventsource-parser";
import type { ModelRequest } from "../core/model.ts";
import { Completion } from "./completion.ts";
import { assertOk, bodyOf, connect } from "./http.ts";
import { forOpenRouter, withOpenRouterDetails } from "./openrouter.ts";
import { callOptions } from "./prompt.ts";
import { type Output, toReply } from "./reply.ts";
import type { Call, Endpoint, Wire } from "./wire.ts";

const STREAMING = { stream: true, stream_options: { include_usage: true } };
const LONGEST_EVENT = 64 * 1024 * 1024;

export function chatWire({ name, modelId, url, key, env }: Endpoint): Wire {
  const model = new OpenAICompatibleChatLanguageModel(modelId, { provider: name, url: () => url });
  const send = connect(url, env);
  const path = new URL(`${url}/chat/completions`).pathname;
  const headers = {
    "content-type": "application/json",
    "user-agent": "covey",
    ...(key && { authorization: `Bearer ${key}` }),
  };
  const openRouter = name === "openrouter";

  /** Agents of a role share one list of tools, which is most of a short request. */
  const endings = new WeakMap<ModelRequest["tools"], Buffer>();

  async function post(request: ModelRequest, signal: AbortSignal): Promise<IncomingMessage> {
    let ending = endings.get(request.tools);
    const options = callOptions(ending ? { ...request, tools: [] } : request, model);
    const prepared = await model.prepareRequest(openRouter ? forOpenRouter(options) : options);
    const { tools, messages, ...settings } = prepared.body as { tools?: unknown; messages: unknown[] };
    ending ??= Buffer.from(`],${JSON.stringify({ tools, ...STREAMING }).slice(1)}`);
    endings.set(request.tools, ending);
    // A message at a time: one character past Latin-1 doubles the size and the cost of the string that holds it.
    const texts = messages.map((message, index) => (index > 0 ? "," : "") + JSON.stringify(message));
    const parts = [`${JSON.stringify(settings).slice(0, -1)},"messages":[`, ...texts].map((text) => Buffer.from(text));
    return send(path, { headers, body: Buffer.concat([...parts, ending]), signal });
  }

  return async (request, call) => {
    const response = await post(request, call.signal);
    await assertOk(response);
    if (/json|html/.test(response.headers["content-type"] ?? "")) {
      throw new Error(`${url} sent no stream: ${await bodyOf(response)}`);
    }
    call.onBegin();

    const completion = await readStream(response, call);
    const result = await model.convertResponse({ body: completion.whole() });
    const reply = toReply(result.content as Output[], result);
    return openRouter ? withOpenRouterDetails(reply, completion) : reply;
  };
}

function readStream(response: IncomingMessage, call: Call): Promise<Completion> {
  const completion = new Completion(call.onDelta);
  const parser = createParser({
    maxBufferSize: LONGEST_EVENT,
    onEvent({ data }) {
      call.signal.throwIfAborted();
      call.onActivity();
      if (data && data !== "[DONE]") completion.add(JSON.parse(data));
    },
    onError(error) {
      // llama.cpp has sent errors in a field of their own.
      if (error.field === "error") throw JSON.parse(error.value ?? "");
      if (error.type === "max-buffer-size-exceeded") throw error;
    },
  });
  return new Promise((resolve, reject) => {
    const feed = (text: string) => {
      try {
        parser.feed(text);
      } catch (error) {
        reject(error);
        response.destroy();
      }
    };
    response.setEncoding("utf8").on("error", reject).on("data", feed);
    response.on("end", () => {
      // A last event may lack its blank line.
      feed("\n\n");
      resolve(completion);
    });
  });
}
