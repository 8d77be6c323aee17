/**
 * OpenAI chat completions. The provider package builds the request and converts the answer, but the stream is read
 * here: its `doStream` passes each chunk through five web streams and a schema, which is most of a fan-out's CPU.
 */
import type { IncomingMessage } from "node:http";
import { OpenAICompatibleChatLanguageModel } from "@ai-sdk/openai-compatible";
import { createParser } from "eventsource-parser";
import type { Message, ModelRequest } from "../core/model.ts";
import { Completion } from "./completion.ts";
import { assertOk, bodyOf, connect } from "./http.ts";
import { forOpenRouter, withOpenRouterDetails } from "./openrouter.ts";
import { callOptions } from "./prompt.ts";
import { type Output, toReply } from "./reply.ts";
import type { Call, Endpoint, Wire } from "./wire.ts";

const STREAMING = { stream: true, stream_options: { include_usage: true } };
const LONG_HISTORY = 16;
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

  /** By its first message. A long history is encoded once, rather than at every step. */
  const longHistories = new WeakMap<Message, { system: string; history: Message[]; parts: Buffer[] }>();

  function sentOf({ system, messages }: ModelRequest) {
    const sent = messages[0] && longHistories.get(messages[0]);
    const isPrefix = sent?.system === system && sent.history.every((message, index) => message === messages[index]);
    return isPrefix ? sent : undefined;
  }

  async function post(request: ModelRequest, signal: AbortSignal): Promise<IncomingMessage> {
    let ending = endings.get(request.tools);
    const { system, messages: history } = request;
    const sent = sentOf(request);
    const news = sent ? { system: "", messages: history.slice(sent.history.length) } : {};
    const options = callOptions({ ...request, ...news, ...(ending && { tools: [] }) }, model);
    const prepared = await model.prepareRequest(openRouter ? forOpenRouter(options) : options);
    const { tools, messages, ...settings } = prepared.body as { tools?: unknown; messages: unknown[] };
    ending ??= Buffer.from(`],${JSON.stringify({ tools, ...STREAMING }).slice(1)}`);
    endings.set(request.tools, ending);
    // A message at a time: one character past Latin-1 doubles the size and the cost of the string that holds it.
    const added = messages.map((message, index) =>
      Buffer.from((sent || index > 0 ? "," : "") + JSON.stringify(message)),
    );
    const parts = sent ? [...sent.parts, Buffer.concat(added)] : added;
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
