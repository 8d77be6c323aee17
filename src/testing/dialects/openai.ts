import { type Block, imageBlock } from "../conversation.ts";
import type { Dialect } from "./dialect.ts";

export type Content = string | { type: string; text?: string }[] | null | undefined;

/** What chat completions and Responses have in common. */
export const openai: Omit<Dialect, "decode" | "encode"> = {
  caching: "automatic",
  overflow: (tokens, limit) => ({
    code: "context_length_exceeded",
    message: `This model's maximum context length is ${limit} tokens. However, your messages resulted in ${tokens} tokens.`,
  }),
  error({ status, message, code }) {
    const type = status >= 500 ? "server_error" : status === 429 ? "rate_limit_error" : "invalid_request_error";
    return { error: { message, type, param: null, code: code ?? null } };
  },
};

/** Drops blank text, which OpenAI allows beside other content. */
export function decodeContent(content: Content): Block[] {
  const parts = typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
  return parts.flatMap((part): Block[] => {
    if (part.text === undefined) return [imageBlock(part)];
    return /\S/.test(part.text) ? [{ kind: "text", text: part.text }] : [];
  });
}
