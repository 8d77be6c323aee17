import { APICallError, type LanguageModelV4, type LanguageModelV4CallOptions } from "@ai-sdk/provider";
import { abortable, onAbort } from "../core/abort.ts";
import type { Answer } from "./answer.ts";
import { openai } from "./dialects/openai.ts";
import { decodeCall, encodeResult, encodeStream } from "./dialects/sdk.ts";
import { HttpError, Provider, type ProviderOptions, type RequestLog } from "./provider.ts";
import { type RecordedRequest, RequestView } from "./request.ts";
import type { Script } from "./script.ts";

/** What `scriptedModel` takes. */
export interface ScriptedModelOptions extends ProviderOptions {
  /** The model's id. `model` by default. */
  id?: string;
}

/** An AI SDK model that keeps a record of its requests. */
export interface ScriptedModel extends LanguageModelV4, RequestLog<RecordedRequest> {}

/** An AI SDK model that plays a script, with no network. */
export function scriptedModel(script: Script, options: ScriptedModelOptions = {}): ScriptedModel {
  const { id = "model" } = options;
  const provider = new Provider<RecordedRequest>(script, options);

  async function ask(call: LanguageModelV4CallOptions): Promise<{ answer: Answer; signal: AbortSignal }> {
    const conversation = decodeCall(id, call);
    const signal = call.abortSignal ?? new AbortController().signal;
    try {
      return {
        answer: await provider.answer(conversation, new RequestView(conversation, signal), openai),
        signal,
      };
    } catch (error) {
      throw error instanceof HttpError ? toApiError(error) : error;
    }
  }

  return {
    specificationVersion: "v4",
    provider: "scripted",
    modelId: id,
    supportedUrls: {},
    requests: provider.requests,
    rejected: provider.rejected,
    usage: provider.usage,
    async doGenerate(call) {
      const { answer, signal } = await ask(call);
      if (answer.error !== undefined) throw new Error(answer.error);
      if (answer.hang) await abortable(new Promise(() => {}), signal);
      return encodeResult(answer);
    },
    async doStream(call) {
      const { answer, signal } = await ask(call);
      const parts = encodeStream(answer);
      let listener: Disposable | undefined;
      const stream = new ReadableStream({
        start(controller) {
          listener = onAbort(signal, () => controller.error(signal.reason));
        },
        pull(controller) {
          const { done, value } = parts.next();
          if (!done) return controller.enqueue(value);
          if (answer.hang) return;
          listener?.[Symbol.dispose]();
          controller.close();
        },
        cancel: () => listener?.[Symbol.dispose](),
      });
      return { stream };
    },
  };
}

function toApiError({ failure, message, headers }: HttpError): APICallError {
  const data = openai.error(failure);
  return new APICallError({
    message,
    url: "scripted:",
    requestBodyValues: undefined,
    statusCode: failure.status,
    responseHeaders: headers,
    responseBody: JSON.stringify(data),
    data,
  });
}
