/** Budgets and compaction rest on the provider's token counts, so counts that can't be true give way to estimates. */
import type { ModelRequest, Reply } from "../core/model.ts";
import { estimateTokens, noUsage, type Usage } from "../core/usage.ts";
import type { Step } from "./step.ts";

/** An estimate errs high, but never by this factor. */
const WIDEST_ERROR = 8;

type Sent = Pick<ModelRequest, "system" | "tools" | "messages">;

/** The input that the provider last reported for each history. */
const lastInputs = new WeakMap<Step["history"], number>();

/** `expected` is the estimate of the input that was reserved. */
export async function checkedUsage(step: Step, sent: Sent, expected: number, reply: Reply): Promise<Usage | undefined> {
  const { usage, content } = reply;
  if (!usage) return undefined;
  const input = betterInput(usage, sent, expected, lastInputs.get(step.history));
  lastInputs.set(step.history, usage.input_tokens);
  const isOutputTrue = isCount(usage.output_tokens) && (usage.output_tokens > 0 || content.length === 0);
  const isCostTrue = (usage.usd ?? 0) >= 0;
  if (input === undefined && isOutputTrue && isCostTrue) return usage;
  const checked = {
    ...(input === undefined ? usage : { ...noUsage(), requests: 1, input_tokens: input }),
    output_tokens: isOutputTrue ? usage.output_tokens : estimateTokens(JSON.stringify(content)),
    estimated: true,
  };
  const usd = await step.model.price?.(checked).catch(() => undefined);
  // For a model with no known price, what the provider billed is all that a cap in dollars can count.
  return { ...checked, usd: usd ?? (isCostTrue ? usage.usd : undefined) };
}

/** Undefined where the reported input stands. */
function betterInput(usage: Usage, sent: Sent, expected: number, last: number | undefined): number | undefined {
  const { input_tokens: input, cached_input_tokens: cached, cache_write_tokens: written } = usage;
  if (![input, cached, written].every(isCount) || cached + written > input) return expected;
  // Measuring takes time, so it is done only on suspicion.
  if (input !== last && input * WIDEST_ERROR >= expected) return undefined;
  const size = sizeOf(sent);
  return input * (input === last ? 1 : WIDEST_ERROR) < size ? size : undefined;
}

function isCount(value: number): boolean {
  return Number.isFinite(value) && value >= 0;
}

/** Leaves out images and reasoning, whose bytes say nothing of their tokens. */
function sizeOf({ system, tools, messages }: Sent): number {
  const textOnly = (key: string, value?: { type?: unknown }) =>
    key === "data" || key === "providerOptions" || value?.type === "reasoning" ? undefined : value;
  return estimateTokens(JSON.stringify([system, tools, messages], textOnly));
}
