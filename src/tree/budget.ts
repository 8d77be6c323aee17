/** Reserves budget for requests in flight, and for leases to other processes. What has been spent is in the journal. */

import type { Settings } from "../config/settings.ts";
import { onAbort } from "../core/abort.ts";
import { Refusal } from "../core/errors.ts";
import type { Model } from "../core/model.ts";
import type { BudgetLevel, Reservation } from "../core/runner.ts";
import { type Agent, isQuiet, lineageOf, type State } from "../core/state.ts";
import { type Amount, noUsage } from "../core/usage.ts";

/** A smaller cap buys a reply too short to be of use. */
export const LEAST_OUTPUT = 256;

/** The cost of one token. */
export interface Rates {
  input: number;
  output: number;
}

interface Request {
  agent: Agent;
  inputTokens: number;
  outputTokens: number;
  /** In dollars, where the run is capped by price. */
  rates?: Rates;
}

/** One ceiling that a request counts against, in that ceiling's unit. */
interface Account {
  key: string;
  level: BudgetLevel;
  left: number;
  rates: Rates;
}

const BY_TOKEN: Rates = { input: 1, output: 1 };

/** What a request costs at these rates. */
export function costOf(rates: Rates, inputTokens: number, outputTokens: number): number {
  return inputTokens * rates.input + outputTokens * rates.output;
}

/** How many output tokens `amount` pays for, after the input. Without `rates`, the amount is in tokens. */
export function affordableOutput(amount: number, inputTokens: number, rates = BY_TOKEN): number {
  return Math.floor((amount - inputTokens * rates.input) / rates.output);
}

function ceiling(key: string, left: number): Account {
  return { key, level: "agent", left, rates: BY_TOKEN };
}

function unitOf(key: string): keyof Amount {
  return key === "usd" ? "usd" : "tokens";
}

export class Budget {
  readonly #state: State;
  readonly #limits: Settings;
  readonly #held = new Map<string, { amount: number; requests: number }>();
  /** The reservations that wait for room. Each function tries again, and returns whether it got an answer. */
  readonly #waiting = new Set<() => boolean>();
  /** What each agent's lease holds in each account. */
  readonly #leases = new Map<Agent, [key: string, amount: number][]>();

  constructor(state: State, limits: Settings) {
    this.#state = state;
    this.#limits = limits;
  }

  /** In a quiet tree, the next work begins a new run. */
  get left(): number {
    return Math.max(0, this.#limits.budget - (isQuiet(this.#state) ? 0 : this.#state.run.tokens));
  }

  async reserve(request: Request, signal: AbortSignal): Promise<Reservation | BudgetLevel> {
    signal.throwIfAborted();
    const first = this.#attempt(request);
    if (first) return first;
    const { promise, resolve, reject } = Promise.withResolvers<Reservation | BudgetLevel>();
    const retry = () => {
      const answer = this.#attempt(request);
      if (answer) resolve(answer);
      return answer !== undefined;
    };
    this.#waiting.add(retry);
    using _abort = onAbort(signal, () => {
      if (this.#waiting.delete(retry)) reject(signal.reason);
      this.#retryWaiting();
    });
    return await promise;
  }

  /** Holds what another process may spend for an agent, in place of its last lease. */
  setLease(agent: Agent, lease?: Amount): void {
    for (const [key, amount] of this.#leases.get(agent) ?? []) this.#hold(key, -amount, -1);
    this.#leases.delete(agent);
    if (lease && lease.tokens > 0) {
      const held = this.#allAccountsOf(agent).map(({ key }): [string, number] => [
        key,
        Math.max(0, lease[unitOf(key)]),
      ]);
      for (const [key, amount] of held) this.#hold(key, amount, 1);
      this.#leases.set(agent, held);
    }
    this.#retryWaiting();
  }

  /** Divides the unreserved budget into `shares` equal parts, and gives one, within the agent's own ceiling. */
  spareFor(agent: Agent, shares: number): Amount {
    const spare = { tokens: Infinity, usd: this.#limits.budgetUsd ?? 0 };
    for (const { key, left } of this.#allAccountsOf(agent)) {
      const free = Math.max(0, left - (this.#held.get(key)?.amount ?? 0));
      spare[unitOf(key)] = Math.min(spare[unitOf(key)], key === agent.path ? free : free / shares);
    }
    return { ...spare, tokens: Math.floor(spare.tokens) };
  }

  #allAccountsOf(agent: Agent): Account[] {
    return this.#accountsOf({ agent, rates: this.#limits.budgetUsd === undefined ? undefined : BY_TOKEN });
  }

  /** Reserves, or names the budget that is spent. Gives undefined if only other reservations are in the way. */
  #attempt(request: Request): Reservation | BudgetLevel | undefined {
    const { inputTokens, outputTokens } = request;
    const accounts = this.#accountsOf(request);
    let maxOutputTokens = outputTokens;
    let limitedBy: BudgetLevel | undefined;
    for (const { level, left, rates } of accounts) {
      const affordable = affordableOutput(left, inputTokens, rates);
      if (affordable < Math.min(LEAST_OUTPUT, outputTokens)) return level;
      if (affordable < maxOutputTokens) [maxOutputTokens, limitedBy] = [affordable, level];
    }
    const costIn = ({ rates }: Account) => costOf(rates, inputTokens, maxOutputTokens);
    const isCrowded = (account: Account) => {
      const held = this.#held.get(account.key);
      return held && held.amount + costIn(account) > account.left;
    };
    if (accounts.some(isCrowded)) return undefined;
    for (const account of accounts) this.#hold(account.key, costIn(account), 1);
    const release = () => {
      for (const account of accounts) this.#hold(account.key, -costIn(account), -1);
      this.#retryWaiting();
    };
    return { maxOutputTokens, limitedBy, [Symbol.dispose]: release };
  }

  /** The run comes first: when it is spent, a child is suspended with it rather than ended. */
  #accountsOf({ agent, rates }: Pick<Request, "agent" | "rates">): Account[] {
    const accounts: Account[] = [{ key: "tokens", level: "run", left: this.left, rates: BY_TOKEN }];
    const usdLeft = (this.#limits.budgetUsd ?? 0) - (this.#state.run.usage.usd ?? 0);
    if (rates) accounts.push({ key: "usd", level: "run", left: usdLeft, rates });
    for (const { path, spec, subtree } of lineageOf(agent)) {
      const task = this.#state.tasks.get(spec.owner);
      if (spec.budget !== undefined) accounts.push(ceiling(path, spec.budget - subtree.tokens));
      // Nothing could raise the ceiling of a task that has ended, so a later follow-up is free of it.
      if (task?.budget !== undefined && task.status === "running")
        accounts.push(ceiling(task.id, task.budget - task.spend.tokens));
    }
    return accounts;
  }

  #hold(key: string, amount: number, requests: number): void {
    const held = this.#held.get(key) ?? { amount: 0, requests: 0 };
    if (held.requests + requests === 0) this.#held.delete(key);
    else this.#held.set(key, { amount: held.amount + amount, requests: held.requests + requests });
  }

  #retryWaiting(): void {
    for (const retry of this.#waiting) {
      if (!retry()) return;
      this.#waiting.delete(retry);
    }
  }
}

/** Prices input as a cache write, which is the most that it can cost. */
export async function ratesOf(
  model: Pick<Model, "id" | "price">,
  inputTokens: number,
  outputTokens: number,
): Promise<Rates> {
  const input = { ...noUsage(), input_tokens: inputTokens, cache_write_tokens: inputTokens };
  const inputUsd = await model.price?.(input);
  const totalUsd = await model.price?.({ ...input, output_tokens: outputTokens });
  if (inputUsd === undefined || totalUsd === undefined) {
    throw new Refusal(`The price of ${model.id} is unknown, so --budget-usd can't bound it. Use --budget instead.`);
  }
  return { input: inputUsd / inputTokens, output: (totalUsd - inputUsd) / outputTokens };
}
