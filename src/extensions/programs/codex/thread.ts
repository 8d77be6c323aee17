/**
 * The file in which Codex keeps a thread. Its events give usage only when a turn ends, and leave some calls out, so
 * this is where a budget sees each request. Where the file says nothing, estimates stand in.
 */
import { createReadStream } from "node:fs";
import { glob } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import type { Usage } from "../../../core/usage.ts";
import type { Invocation } from "../adapter.ts";
import { objectIn } from "../process.ts";

const POLL_MS = 250;

/** The token counts of the whole thread. */
export type Totals = Partial<Record<`${"input" | "cached_input" | "cache_write_input" | "output"}_tokens`, number>>;

interface Entry {
  payload?: { info?: { total_token_usage?: Totals } };
}

export class Thread implements AsyncDisposable {
  readonly #invocation: Invocation;
  readonly #stop = new AbortController();
  #following?: Promise<unknown>;
  #file?: string;
  #offset = 0;

  constructor(invocation: Invocation) {
    this.#invocation = invocation;
  }

  /** Returns the thread's text so far. */
  reopen(id: string): Promise<string> {
    return this.#read(id);
  }

  /** Charges requests as they appear. */
  follow(id: string): void {
    const poll = async () => {
      for (;;) {
        await delay(POLL_MS, undefined, { signal: this.#stop.signal });
        const usage = await this.#uncharged(id);
        if (usage && usage.input_tokens > 0) await this.#invocation.meter.chargeReported(usage);
      }
    };
    this.#following ??= poll().catch(() => {});
  }

  /** Stops following, and returns the usage that is not yet charged. */
  async finish(totals?: Totals): Promise<Usage | undefined> {
    await this[Symbol.asyncDispose]();
    const usage = totals && this.#since(totals, 1);
    const requests = (await this.#uncharged(this.#invocation.turn.agent.runnerSession ?? ""))?.requests ?? 1;
    return usage && { ...usage, requests: usage.input_tokens > 0 ? requests : 0 };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#stop.abort();
    await this.#following;
  }

  async #uncharged(id: string): Promise<Usage | undefined> {
    const lines = (await this.#read(id)).split("\n").filter((line) => line.includes('"total_token_usage"'));
    const totals = lines.flatMap(objectIn<Entry>).flatMap(({ payload }) => payload?.info?.total_token_usage ?? []);
    const last = totals.at(-1);
    return last && this.#since(last, totals.length);
  }

  #since(totals: Totals, requests: number): Usage {
    const charged = this.#invocation.turn.agent.own.usage;
    const since = (total: number | undefined, before: number) => Math.max(0, (total ?? 0) - before);
    const input_tokens = since(totals.input_tokens, charged.input_tokens);
    return {
      requests,
      input_tokens,
      cached_input_tokens: Math.min(input_tokens, since(totals.cached_input_tokens, charged.cached_input_tokens)),
      cache_write_tokens: since(totals.cache_write_input_tokens, charged.cache_write_tokens),
      output_tokens: since(totals.output_tokens, charged.output_tokens),
    };
  }

  /** The whole lines that are new since the last read. */
  async #read(id: string): Promise<string> {
    const { env } = this.#invocation;
    const cwd = join(env.CODEX_HOME || join(env.HOME ?? homedir(), ".codex"), "sessions");
    if (!this.#file?.endsWith(`${id}.jsonl`)) [this.#file, this.#offset] = [undefined, 0];
    this.#file ??= (await Array.fromAsync(glob(`*/*/*/*${id}.jsonl`, { cwd })))[0];
    if (!this.#file) return "";
    const bytes = await buffer(createReadStream(join(cwd, this.#file), { start: this.#offset }));
    const end = bytes.lastIndexOf("\n") + 1;
    this.#offset += end;
    return bytes.toString("utf8", 0, end);
  }
}
