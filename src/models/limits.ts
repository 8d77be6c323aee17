import { Refusal } from "../core/errors.ts";

export interface ModelLimits {
  contextWindow: number;
  maxOutputTokens: number;
}

/** Family, input window and output cap. The first match wins. Every request reserves its cap, so none passes 32,000. */
const FAMILIES: readonly (readonly [RegExp, number, number])[] = [
  [/^claude-3[-.]5/, 200_000, 8_192],
  [/^claude-3-(haiku|sonnet|opus)/, 200_000, 4_096],
  [/^claude-[a-z]+-(4[-.][6-9]|[5-9])\b/, 1_000_000, 32_000],
  [/^claude-/, 200_000, 32_000],
  [/^gpt-[\d.]+-chat|^gpt-4o/, 128_000, 16_384],
  [/^gpt-(5\.[4-9]|[6-9])(?!.*(mini|nano))/, 922_000, 32_000],
  [/^gpt-[5-9]/, 272_000, 32_000],
  [/^gpt-4\.1/, 1_000_000, 32_000],
  [/^gpt-4-turbo/, 128_000, 4_096],
  [/^gpt-3\.5/, 16_385, 4_096],
  [/^gpt-4$/, 8_192, 2_048],
  [/^o[134](-|$)/, 200_000, 32_000],
  [/^gemini-(1|2\.0)/, 1_000_000, 8_192],
  [/^gemini-/, 1_000_000, 32_000],
  [/^deepseek-(v4|flash)/, 1_000_000, 32_000],
];

export function limitsOf(modelId: string, contextWindow: number | undefined): ModelLimits {
  if (contextWindow !== undefined && !(Number.isInteger(contextWindow) && contextWindow >= 1_024)) {
    throw new Refusal(`The context window must be a whole number of tokens from 1024 up, not ${contextWindow}.`);
  }
  const name = modelId.slice(modelId.lastIndexOf("/") + 1).toLowerCase();
  const [, known = 128_000, cap = 8_192] = FAMILIES.find(([family]) => family.test(name)) ?? [];
  const window = contextWindow ?? known;
  return { contextWindow: window, maxOutputTokens: Math.min(cap, Math.floor(window / 4)) };
}
