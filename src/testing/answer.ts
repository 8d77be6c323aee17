import { noUsage, type Usage } from "../core/usage.ts";
import type { FullMove } from "./script.ts";
import { countTokens, cutToTokens } from "./tokens.ts";

export interface AnswerPart {
  kind: "reasoning" | "text" | "call";
  /** For a call, its arguments. */
  text: string;
  deltas: string[];
  /** For a call, its id; for reasoning, its signature. */
  id?: string;
  name?: string;
}

/** A move, ready for any wire format. */
export interface Answer {
  parts: AnswerPart[];
  usage: Usage;
  /** Absent where the stream breaks off: with `error`, by hanging, or with no word at all. */
  finish?: "stop" | "calls" | "length";
  error?: string;
  hang?: boolean;
}

export function composeAnswer(move: FullMove, cap = Number.POSITIVE_INFINITY): Answer {
  const { reasoning, text, calls = [], chunks = 1, streamError, hang } = move;
  const wanted: Omit<AnswerPart, "deltas">[] = [];
  if (reasoning !== undefined) wanted.push({ kind: "reasoning", text: reasoning });
  if (text) wanted.push({ kind: "text", text });
  for (const { id, name, input } of calls) {
    wanted.push({ kind: "call", id, name, text: typeof input === "string" ? input : JSON.stringify(input) });
  }

  const parts: AnswerPart[] = [];
  const usage = { ...noUsage(), requests: 1 };
  let cut = false;
  for (const part of wanted) {
    const left = cap - usage.output_tokens;
    cut = countTokens(part.text) > left;
    const kept = cut ? cutToTokens(part.text, left) : part.text;
    if (kept || !cut) parts.push({ ...part, text: kept, deltas: split(kept, chunks) });
    usage.output_tokens += countTokens(kept);
    if (cut) break;
  }

  if (streamError !== undefined || hang || move.finish === "none") return { parts, usage, error: streamError, hang };
  return { parts, usage, finish: move.finish ?? (cut ? "length" : calls.length > 0 ? "calls" : "stop") };
}

function split(text: string, chunks: number): string[] {
  if (chunks <= 1) return [text];
  const characters = [...text];
  const length = Math.min(chunks, characters.length);
  const edge = (index: number) => Math.floor((index * characters.length) / length);
  return Array.from({ length }, (_, index) => characters.slice(edge(index), edge(index + 1)).join(""));
}
