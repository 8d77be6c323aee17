import type { ModelRequest, Reply, ReplyOptions } from "../core/model.ts";

export interface Endpoint {
  /** The provider. */
  name: string;
  modelId: string;
  url: string;
  key: string | undefined;
  env: Record<string, string | undefined>;
  contextWindow: number;
}

export interface AdapterCall extends ReplyOptions {
  /** The stream isn't silent. */
  onActivity(): void;
  /** The server is there, though its model may not be. */
  onPing(): void;
}

/** Sends one request in a provider's format. It may reject with anything: `diagnose` makes sense of it. */
export type ProviderAdapter = (request: ModelRequest, call: AdapterCall) => Promise<Reply>;
