import type { Clock } from "../core/clock.ts";
import type { Usage } from "../core/usage.ts";

export type Pricer = (usage: Usage) => Promise<number | undefined>;

/** The price table is slow to load, so that waits for the first call. */
export function pricer(providerId: string, modelId: string, clock: Clock): Pricer {
  let table: Promise<typeof import("@pydantic/genai-prices")> | undefined;
  return async (usage) => {
    table ??= import("@pydantic/genai-prices");
    const tokens = {
      input_tokens: usage.input_tokens,
      cache_read_tokens: usage.cached_input_tokens,
      cache_write_tokens: usage.cache_write_tokens,
      output_tokens: usage.output_tokens,
    };
    return (await table).calcPrice(tokens, modelId, { providerId, timestamp: new Date(clock.now()) })?.total_price;
  };
}
