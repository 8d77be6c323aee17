import type { ModelRequest, Reply, ReplyOptions } from "../core/model.ts";

export interface Endpoint {
  /** The provider's name. */
  name: string;
  modelId: string;
  url: string;
  key: string | undefined;
  env: Record<string, string | undefined>;
  contextWindow: number;
}

export interface AdapterCall extends ReplyOptions {
  /** Called for each event of the stream, to reset the timeout. */
  onActivity(): void;
  /** Called for a keep-alive, which shows that the server is up, but not that its model is. */
  onPing(): void;
}

/**
 * Sends one request in a provider's format. It may reject with any value, which `diagnose` turns into a `ModelError`.
 */
export type ProviderAdapter = (request: ModelRequest, call: AdapterCall) => Promise<Reply>;
