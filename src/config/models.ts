/** The models of one session, by the names that its agents are journaled with. */
import type { Clock } from "../core/clock.ts";
import { Refusal } from "../core/errors.ts";
import type { Endpoint } from "../core/events.ts";
import type { Model } from "../core/model.ts";
import { UNNAMED_MODEL } from "../core/role.ts";
import type { Environment } from "../core/shell.ts";
import {
  defaultModel,
  findDefaultModel,
  noModel,
  openModel,
  qualifyModel,
  type Route,
  routeOf,
  type SdkModel,
} from "../models/catalog.ts";
import type { Settings } from "./settings.ts";

interface ModelSources {
  settings: Settings;
  env: Environment;
  clock: Clock;
  /** The main model, where the host gave an object. */
  object?: SdkModel;
  named?: Record<string, SdkModel>;
  findModel?(name: string, settings: Settings): Model | undefined;
  /** The session may do without a model. */
  optional?: boolean;
  /** From the session's last process. */
  endpoints?: Record<string, Endpoint>;
}

/** The root's model in a session with no key, where a host is the root and other programs run the children. */
const absentModel = (env: Environment): Model => ({
  id: UNNAMED_MODEL,
  contextWindow: 1_000_000,
  maxOutputTokens: 1024,
  reply: () => Promise.reject(new Refusal(`This agent needs a model. ${noModel(env).message}`)),
});

export class Models {
  readonly #sources: ModelSources;
  readonly #open = new Map<string, Model>();
  readonly #object?: Model;
  #switched?: { id: string; endpoints: Record<string, Endpoint> };

  constructor(sources: ModelSources) {
    this.#sources = sources;
    this.#object = sources.object && this.#connect(sources.object, sources.settings);
    if (this.#object) this.#open.set(this.#object.id, this.#object);
    for (const [id, model] of Object.entries(sources.named ?? {}))
      this.#open.set(id, { ...this.#connect(model, {}), id });
  }

  /** The id of the root's model. Throws if no model is named and no key is set, unless the session needs none. */
  get mainId(): string {
    const { settings, env, optional } = this.#sources;
    const needsNone = (optional || settings.runner !== "covey") && !findDefaultModel(env);
    const usual = () => (needsNone ? UNNAMED_MODEL : defaultModel(env));
    return this.#switched?.id ?? this.#object?.id ?? qualifyModel(settings.model ?? usual());
  }

  /** A base URL serves only the main model's provider, so that no other provider's key is sent to it. */
  get endpoints(): Record<string, Endpoint> {
    if (this.#switched) return this.#switched.endpoints;
    const { settings, endpoints = {} } = this.#sources;
    const provider = providerOf(this.mainId);
    const { baseUrl = endpoints[provider]?.baseUrl, contextWindow = endpoints[provider]?.contextWindow } = settings;
    return { ...endpoints, [provider]: { baseUrl, contextWindow } };
  }

  switchTo(name: string): void {
    this.#switched = { id: this.get(name).id, endpoints: this.endpoints };
  }

  /** Throws a `Refusal` if it can't be used. `default`, which role files and models write, is the root's. */
  get(name: string): Model {
    if (name === UNNAMED_MODEL && !this.#open.has(name))
      return this.mainId === name ? absentModel(this.#sources.env) : this.get(this.mainId);
    let model = this.#open.get(name);
    if (!model) {
      const found = this.#sources.findModel?.(name, this.#sources.settings);
      model = found ?? this.#connect(name, this.endpoints[providerOf(qualifyModel(name))] ?? {});
      model = this.#open.get(model.id) ?? model;
      this.#open.set(name, model).set(model.id, model);
    }
    return model;
  }

  /** Undefined for a model that the host gave, whose server and key Covey doesn't know. */
  routeTo(name: string): Route | undefined {
    const { id } = this.get(name);
    const { env, named = {}, findModel, settings } = this.#sources;
    if (id === this.#object?.id || Object.hasOwn(named, id) || findModel?.(id, settings)) return undefined;
    return routeOf(id, { env, baseUrl: this.endpoints[providerOf(id)]?.baseUrl });
  }

  #connect(spec: string | SdkModel, { baseUrl, contextWindow }: Endpoint): Model {
    const { env, clock, settings } = this.#sources;
    return openModel(spec, { baseUrl, contextWindow, env, clock, streamTimeoutMs: settings.streamTimeout * 1000 });
  }
}

function providerOf(id: string): string {
  return id.split("/", 1).join().toLowerCase();
}
