/** What model requests used. */
export interface Usage {
  requests: number;
  /** Includes the cached and the cache-write tokens. */
  input_tokens: number;
  cached_input_tokens: number;
  cache_write_tokens: number;
  output_tokens: number;
  /** Absent where no price is known. */
  usd?: number;
  /** Some of the figures are Covey's estimate, because the provider reported none, or none that could be true. */
  estimated?: boolean;
}

/** A part of a budget. Dollars count only where the run is capped by price. */
export interface Amount {
  tokens: number;
  usd: number;
}

export function noUsage(): Usage {
  return { requests: 0, input_tokens: 0, cached_input_tokens: 0, cache_write_tokens: 0, output_tokens: 0 };
}

export function addUsage(total: Usage, more: Usage): void {
  total.requests += more.requests;
  total.input_tokens += more.input_tokens;
  total.cached_input_tokens += more.cached_input_tokens;
  total.cache_write_tokens += more.cache_write_tokens;
  total.output_tokens += more.output_tokens;
  if (more.usd !== undefined) total.usd = (total.usd ?? 0) + more.usd;
  if (more.estimated) total.estimated = true;
}

/** What a budget counts. */
export function weigh(usage: Usage, cachedWeight: number): number {
  return Math.ceil(usage.input_tokens - usage.cached_input_tokens * (1 - cachedWeight) + usage.output_tokens);
}

/** Errs high, since budgets reserve it. Bytes, not characters, so that it holds for CJK text too. */
export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 3);
}
