/**
 * A provider package's `doStream` passes each chunk through five web streams and a schema, which is a fifth of a
 * fan-out's CPU. So Covey calls `doGenerate` instead, with a `fetch` that asks for a stream and assembles it into one
 * response. The package still builds the request and converts the answer.
 */
import type { LanguageModelV4 } from "@ai-sdk/provider";
import type { AdapterCall, Endpoint, ProviderAdapter } from "../adapter.ts";
import { assertOk, connect, responseOf } from "../http.ts";
import { isOutput, type Output, toReply } from "../reply.ts";
import { type Assembler, readEvents } from "./events.ts";
import { callOptions } from "./prompt.ts";

interface Format {
  modelWith(settings: { baseURL: string; apiKey?: string; fetch: typeof fetch }): LanguageModelV4;
  assemblerFor(call: AdapterCall): Assembler;
  /** Undoes any change that the assembler made to a part so that the package would accept it. */
  restore?(output: Output): Output;
}

export function assembledAdapter(
  { url, key, env }: Endpoint,
  { modelWith, assemblerFor, restore }: Format,
): ProviderAdapter {
  const send = connect(url, env);
  const { origin } = new URL(url);
  /** Keyed by the abort signal, which is the only part of a call that the package passes to `fetch`. */
  const calls = new WeakMap<AbortSignal, AdapterCall>();

  async function streamed(address: unknown, init?: RequestInit): Promise<Response> {
    const { headers, body, signal } = init as { headers: Record<string, string>; body: string; signal: AbortSignal };
    const call = calls.get(signal) as AdapterCall;
    const path = String(address).slice(origin.length);
    const response = await send(path, { headers, body: `{"stream":true,${body.slice(1)}`, signal });
    await assertOk(response);
    const assembler = assemblerFor(call);
    await readEvents(response, call, assembler);
    return responseOf([Buffer.from(JSON.stringify(assembler.assemble()))]);
  }

  const model = modelWith({ baseURL: url, apiKey: key, fetch: streamed });
  return async (request, call) => {
    calls.set(call.signal, call);
    const result = await model.doGenerate({ ...callOptions(request, model), abortSignal: call.signal });
    const outputs = result.content.filter(isOutput);
    return toReply(restore ? outputs.map(restore) : outputs, result);
  };
}
