/** Provider messages, built and read back as text. */
import type { LanguageModelV4ToolResultOutput, LanguageModelV4ToolResultPart } from "@ai-sdk/provider";
import type { Message } from "../core/model.ts";
import type { ToolOutput } from "../core/tool.ts";

export function userMessage(text: string): Message {
  return { role: "user", content: [{ type: "text", text }] };
}

export function toolResult(toolCallId: string, toolName: string, output: ToolOutput): LanguageModelV4ToolResultPart {
  return { type: "tool-result", toolCallId, toolName, output: outputOf(output) };
}

/** A message's text and, for a transcript, its calls and results. Reasoning is left out. */
export function partsOf(message: Message): { kind: "text" | "call" | "result"; text: string }[] {
  return message.content.flatMap((part): ReturnType<typeof partsOf> => {
    if (part.type === "text") return [{ kind: "text", text: part.text }];
    if (part.type === "tool-call") return [{ kind: "call", text: `${part.toolName} ${JSON.stringify(part.input)}` }];
    return part.type === "tool-result" ? [{ kind: "result", text: outputTextOf(part.output) }] : [];
  });
}

function outputOf({ text, images, failed }: ToolOutput): LanguageModelV4ToolResultOutput {
  if (failed || !images?.length) return { type: failed ? "error-text" : "text", value: text };
  const files = images.map(
    ({ mediaType, data }) => ({ type: "file", mediaType, data: { type: "data", data } }) as const,
  );
  return { type: "content", value: [{ type: "text", text }, ...files] };
}

function outputTextOf(output: LanguageModelV4ToolResultOutput): string {
  if (output.type === "content")
    return output.value.map((part) => (part.type === "text" ? part.text : "[image]")).join("\n");
  return output.type === "text" || output.type === "error-text" ? output.value : "";
}
