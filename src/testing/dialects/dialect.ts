import type { Answer } from "../answer.ts";
import type { Conversation } from "../conversation.ts";
import type { ProviderQuirks } from "../provider.ts";
import type { HttpFailure } from "../script.ts";

/** One wire format. `Body` is what a valid request looks like: any other makes `decode` throw. */
export interface Dialect<Body = unknown> extends ProviderQuirks {
  decode(body: Body): Conversation;
  /** Server-sent events. `id` is unique to this response. */
  encode(answer: Answer, body: Body, id: string): Iterable<string>;
  error(failure: HttpFailure): object;
}

export function namedEvent(type: string, fields: object): string {
  return `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
}
