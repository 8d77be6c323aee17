import type {
  LanguageModelV4Content,
  LanguageModelV4FinishReason,
  LanguageModelV4Reasoning,
  LanguageModelV4Text,
  LanguageModelV4ToolCall,
  LanguageModelV4Usage,
} from "@ai-sdk/provider";
import { messageOf } from "../core/errors.ts";
import type { Reply } from "../core/model.ts";
import type { Usage } from "../core/usage.ts";
import { splitThinking } from "./think-tags.ts";

/** The words of vendors and local servers for a normal end, and for the output cap. */
const NORMAL =
  /^(stop(_sequence|ped)?|eos(_token)?|end(_turn)?|completed?|done|finished|((tool|function)[-_]?)?calls?|tool_use)$/i;
const CUT = /^(max_(output_)?tokens|model_length)$/i;

export type Output = LanguageModelV4Text | LanguageModelV4Reasoning | LanguageModelV4ToolCall;

export function isOutput(part: LanguageModelV4Content): part is Output {
  return part.type === "text" || part.type === "reasoning" || (part.type === "tool-call" && !part.providerExecuted);
}

export interface Finish {
  finishReason: LanguageModelV4FinishReason;
  usage: LanguageModelV4Usage;
}

/** Turns what a provider sent into parts that can be stored and sent back. Throws if the stream didn't end properly. */
export function toReply(outputs: Output[], ending: Finish | undefined): Reply {
  const reply: Reply = { content: [], finish: finishOf(ending?.finishReason) };
  for (const output of outputs) {
    const metadata = output.providerMetadata && { providerOptions: output.providerMetadata };
    if (output.type !== "tool-call") {
      const split = output.type === "text" && reply.content.length === 0 ? splitThinking(output.text) : undefined;
      if (split) reply.content.push(split.thought);
      const text = split?.rest ?? output.text;
      // Anthropic rejects a text block of white space, and wants even an empty thinking block back.
      if (output.type === "text" ? text.trim() : text || metadata) {
        reply.content.push({ type: output.type, text, ...metadata });
      }
      continue;
    }
    const { input, problem } = readArguments(output.input);
    // A reply can be cut off before a call's first argument, and the call would then look complete.
    const cutOff = problem || (output === outputs.at(-1) && Object.keys(input).length === 0);
    if (reply.finish !== "stop" && cutOff) continue;
    if (problem) reply.malformed = { ...reply.malformed, [reply.content.length]: problem };
    // A call without a name could never be sent back.
    const [toolCallId, toolName] = [output.toolCallId ?? "", output.toolName || "unnamed"];
    reply.content.push({ type: "tool-call", toolCallId, toolName, input, ...metadata });
  }
  const usage = ending && usageOf(ending.usage);
  if (usage) reply.usage = usage;
  return reply;
}

/** Only a reason that is known to be normal ends an answer. */
function finishOf(reason: LanguageModelV4FinishReason | undefined): Reply["finish"] {
  const { unified, raw } = reason ?? {};
  if (unified === "length" || CUT.test(raw ?? "")) return "length";
  if (unified === "content-filter") return "filtered";
  // The packages call a paused turn a stop, and any ending of a reply with calls `tool-calls`.
  if (unified === "stop" ? raw !== "pause_turn" : unified === "tool-calls" && !raw) return "stop";
  if (!raw) throw new Error("the stream ended without a finish reason");
  if (unified !== "error" && NORMAL.test(raw)) return "stop";
  throw new Error(`the stream ended with ${raw}`);
}

function readArguments(text: string): { input: object; problem?: string } {
  try {
    let input: unknown = JSON.parse(text.trim() || "{}");
    // Some models encode their arguments twice.
    if (typeof input === "string" && input.trimStart().startsWith("{")) input = JSON.parse(input);
    if (typeof input === "object" && input !== null && !Array.isArray(input)) return { input };
    return { input: {}, problem: "The arguments must be a JSON object." };
  } catch (error) {
    return { input: {}, problem: `The arguments are not valid JSON: ${messageOf(error)}` };
  }
}

function usageOf({ inputTokens, outputTokens }: LanguageModelV4Usage): Usage | undefined {
  // Every request has input, so zero means that the server reports no usage.
  if (!inputTokens.total) return undefined;
  return {
    requests: 1,
    input_tokens: inputTokens.total,
    cached_input_tokens: inputTokens.cacheRead ?? 0,
    cache_write_tokens: inputTokens.cacheWrite ?? 0,
    output_tokens: outputTokens.total ?? 0,
  };
}
