import type { LanguageModelV3, LanguageModelV4, SharedV4ProviderMetadata } from "@ai-sdk/provider";
import type { ProviderAdapter } from "../adapter.ts";
import { type Finish, isOutput, type Output, toReply } from "../reply.ts";
import { callOptions } from "./prompt.ts";

type Block = { type: "text" | "reasoning"; text: string; providerMetadata?: SharedV4ProviderMetadata };

/** The adapter for any AI SDK language model. */
export function streamAdapter(sdkModel: LanguageModelV4 | LanguageModelV3): ProviderAdapter {
  // For text, reasoning and tool calls, the two specifications are the same.
  const model = sdkModel as LanguageModelV4;
  return async (request, call) => {
    call.signal.throwIfAborted();
    const { stream } = await model.doStream({ ...callOptions(request, model), abortSignal: call.signal });
    call.signal.throwIfAborted();
    call.onBegin();

    const outputs: Output[] = [];
    const open = new Map<string, Block>();
    const block = (type: Block["type"], part: { id: string; providerMetadata?: SharedV4ProviderMetadata }) => {
      let found = open.get(type + part.id);
      if (!found) {
        found = { type, text: "" };
        open.set(type + part.id, found);
        outputs.push(found);
      }
      for (const [name, values] of Object.entries(part.providerMetadata ?? {})) {
        found.providerMetadata = {
          ...found.providerMetadata,
          [name]: { ...found.providerMetadata?.[name], ...values },
        };
      }
      return found;
    };

    let ending: Finish | undefined;
    for await (const part of stream) {
      call.signal.throwIfAborted();
      call.onActivity();
      const kind = part.type.startsWith("text") ? "text" : "reasoning";
      switch (part.type) {
        case "text-start":
        case "reasoning-start":
          open.delete(kind + part.id);
          block(kind, part);
          break;
        case "text-delta":
        case "reasoning-delta":
          block(kind, part).text += part.delta;
          if (part.delta) call.onDelta(kind, part.delta);
          break;
        case "text-end":
        case "reasoning-end":
          block(kind, part);
          break;
        case "tool-input-delta":
          call.onDelta("tool", part.delta);
          break;
        case "tool-call":
          if (isOutput(part)) outputs.push(part);
          break;
        case "finish":
          ending = part;
          break;
        case "error":
          throw part.error;
      }
    }
    return toReply(outputs, ending);
  };
}
