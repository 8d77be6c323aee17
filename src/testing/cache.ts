import type { Conversation } from "./conversation.ts";
import type { Prefix } from "./prefix.ts";

const MIN_TOKENS = 1024;
const LOOK_BACK = 20;

/** `automatic` caches every prefix, as OpenAI does; `breakpoints` only the marked ones, as Anthropic does. */
export type Caching = "automatic" | "breakpoints";

/** The characters between two points where a hit can end within one block. */
export const STRIDE: Record<Caching, number> = { automatic: 512, breakpoints: Number.POSITIVE_INFINITY };

export interface Lookup {
  read: number;
  /** Only breakpoints are billed for writing. */
  written: number;
  /** Makes this request's prefixes readable. */
  store(): void;
}

/** Entries never expire. */
export class PromptCache {
  readonly #scopes = new Map<string, Set<string>>();

  lookUp({ model, reasoning = "", cacheKey = "" }: Conversation, prefixes: Prefix[], caching: Caching): Lookup {
    const automatic = caching === "automatic";
    const scope = [caching, model, automatic ? cacheKey : reasoning].join("\n");
    const entries = this.#scopes.get(scope) ?? new Set();
    this.#scopes.set(scope, entries);

    const long = prefixes.filter(({ tokens }) => tokens >= MIN_TOKENS);
    const stored = automatic ? long : long.filter(({ block }) => block?.breakpoint);
    const searched = automatic
      ? long
      : long.filter((_, at) => long.slice(at, at + LOOK_BACK).some(({ block }) => block?.breakpoint));
    const read = searched.findLast(({ digest }) => entries.has(digest))?.tokens ?? 0;
    return {
      read,
      written: automatic ? 0 : (stored.at(-1)?.tokens ?? 0) - read,
      store() {
        for (const { digest } of stored) entries.add(digest);
      },
    };
  }
}
