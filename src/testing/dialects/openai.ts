import type { Manners } from "../provider.ts";
import type { Failure } from "../script.ts";

export const openaiManners: Manners = {
  caching: "automatic",
  overflow: (tokens, limit) => ({
    code: "context_length_exceeded",
    message: `This model's maximum context length is ${limit} tokens. However, your messages resulted in ${tokens} tokens.`,
  }),
};

export function openaiError({ status, message, code }: Failure): object {
  const type = status >= 500 ? "server_error" : status === 429 ? "rate_limit_error" : "invalid_request_error";
  return { error: { message, type, param: null, code: code ?? null } };
}
