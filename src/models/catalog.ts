import type { LanguageModelV3, LanguageModelV4 } from "@ai-sdk/provider";
import type { Clock } from "../core/clock.ts";
import { Refusal } from "../core/errors.ts";
import type { Model } from "../core/model.ts";
import { streamAdapter } from "./adapters/stream.ts";
import { limitsOf } from "./limits.ts";
import { createModel } from "./model.ts";
import { pricer } from "./price.ts";
import { type Env, PROVIDERS, type Provider } from "./providers.ts";
import { RateLimiter, sharedRateLimiter } from "./rate-limiter.ts";

/** A language model of the AI SDK. */
export type SdkModel = LanguageModelV4 | LanguageModelV3;

export interface ModelOptions {
  baseUrl?: string;
  contextWindow?: number;
  /** The only source of keys and proxy settings. */
  env: Env;
  clock: Clock;
  /** How long a request may stay silent. */
  streamTimeoutMs: number;
}

export const KEY_VARIABLES: readonly string[] = [...PROVIDERS.values()].flatMap((provider) => provider.keys);

const ALIASES: ReadonlyMap<string, string> = new Map([
  ["sonnet", "anthropic/claude-sonnet-5-5"],
  ["opus", "anthropic/claude-opus-5-5"],
  ["haiku", "anthropic/claude-haiku-5-5"],
]);

/** Turns an alias or a bare id into `provider/id`. Any other name comes back as it is. */
export function qualifyModel(name: string): string {
  const bare = name.trim().toLowerCase();
  if (bare.includes("/")) return name.trim();
  for (const [provider, { ids }] of PROVIDERS) if (ids?.test(bare)) return `${provider}/${bare}`;
  return ALIASES.get(bare) ?? name;
}

/** Checks the name alone, and needs no key. */
export function parseModel(spec: string) {
  const [, prefix = "", modelId = ""] = /^([^/]*)\/(\S+)$/.exec(qualifyModel(spec)) ?? [];
  const name = prefix.toLowerCase();
  const provider = PROVIDERS.get(name);
  if (!provider) {
    const names = [...PROVIDERS.keys()].join(", ");
    throw new Refusal(`Unknown model ${JSON.stringify(spec)}. Write PROVIDER/ID, with one of ${names}.`);
  }
  return { name, modelId, provider };
}

/** The model that a key in the environment picks. A key for a server of the user's own picks none. */
export function findDefaultModel(env: Env): string | undefined {
  const found = [...PROVIDERS].find(([, { keys, defaultId }]) => defaultId && keys.some((key) => env[key]?.trim()));
  return found && `${found[0]}/${found[1].defaultId}`;
}

export function defaultModel(env: Env): string {
  const model = findDefaultModel(env);
  if (model) return model;
  throw noModel(env);
}

/** Why there is no default model. */
export function noModel(env: Env): Refusal {
  const local = "--model ollama/ID, or --model compatible/ID with --base-url";
  const key = KEY_VARIABLES.find((name) => env[name]?.trim());
  const cause = key ? `${key} is set, but has no default model.` : "No API key found.";
  const variables = [...PROVIDERS.values()].flatMap(({ keys, defaultId }) => (defaultId ? keys.slice(0, 1) : []));
  return new Refusal(`${cause} Set one of ${variables.join(", ")}, or name a local model: ${local}.`);
}

/** Checks the name and the key at once. Nothing is loaded or sent before the first request. */
export function openModel(spec: string | SdkModel, options: ModelOptions): Model {
  if (typeof spec !== "string") return wrapSdkModel(spec, options);
  const { env, clock, streamTimeoutMs } = options;
  const { name, modelId, provider } = parseModel(spec);
  const id = `${name}/${modelId}`;
  const url = baseUrlOf(id, provider, options);
  const key = keyOf(id, provider, env);
  const limits = limitsOf(modelId, options.contextWindow ?? provider.contextWindow?.(env));
  return createModel({
    origin: { id, url, key, keyVariable: provider.keys.find((variable) => env[variable]?.trim()) ?? provider.keys[0] },
    limits,
    connect: () => provider.connect({ name, modelId, url, key, env, contextWindow: limits.contextWindow }),
    limiter: sharedRateLimiter(url, key, clock),
    price: provider.priced ? pricer(name, modelId, clock) : undefined,
    clock,
    streamTimeoutMs,
  });
}

/** What another program needs to reach a model as Covey does. */
export interface Route {
  provider: string;
  modelId: string;
  url: string;
  /** The URL is that of the provider's own service. */
  isUsual: boolean;
  key?: string;
  keyVariable: string;
}

/** `id` is `provider/id`, as `Model.id` has it. Returns undefined for a provider that Covey doesn't know. */
export function routeOf(id: string, options: Pick<ModelOptions, "baseUrl" | "env">): Route | undefined {
  const [name = "", ...rest] = id.split("/");
  const provider = PROVIDERS.get(name);
  if (!provider) return undefined;
  const url = baseUrlOf(id, provider, options);
  const access = { key: keyOf(id, provider, options.env), keyVariable: provider.keys[0] ?? "" };
  return { provider: name, modelId: rest.join("/"), url, isUsual: url === provider.url, ...access };
}

function wrapSdkModel(model: SdkModel, { contextWindow, clock, streamTimeoutMs }: ModelOptions): Model {
  if (!["v3", "v4"].includes(model?.specificationVersion)) {
    throw new Refusal("A model must be a PROVIDER/ID string, or an AI SDK language model of specification v3 or v4.");
  }
  const [name = ""] = model.provider.split(".");
  return createModel({
    origin: { id: `${name}/${model.modelId}` },
    limits: limitsOf(model.modelId, contextWindow),
    connect: async () => streamAdapter(model),
    limiter: new RateLimiter(clock),
    price: PROVIDERS.get(name)?.priced ? pricer(name, model.modelId, clock) : undefined,
    clock,
    streamTimeoutMs,
  });
}

function baseUrlOf(id: string, provider: Provider, { baseUrl, env }: Pick<ModelOptions, "baseUrl" | "env">): string {
  const text = baseUrl ?? ((provider.urlVariable && env[provider.urlVariable]) || provider.url);
  if (text === undefined) throw new Refusal(`${id} needs --base-url, such as http://localhost:8080/v1.`);
  const url = URL.parse(text);
  // The URL isn't quoted, since it may hold a secret.
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    throw new Refusal("The base URL must look like http://localhost:8080/v1: http or https, with no login or query.");
  }
  const path = url.pathname === "/" && provider.url ? new URL(provider.url).pathname : url.pathname;
  return url.origin + path.replace(/\/+$/, "");
}

function keyOf(id: string, { keys, keyOptional }: Provider, env: Env): string | undefined {
  for (const variable of keys) {
    const key = env[variable]?.trim();
    if (!key) continue;
    if (/[^ -~]/.test(key)) throw new Refusal(`${variable} holds a character that no key has. Copy the key again.`);
    return key;
  }
  if (keyOptional) return undefined;
  throw new Refusal(`${id} needs a key. Set ${keys.join(" or ")}.`);
}
