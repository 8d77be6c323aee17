import type { Usage } from "../core/usage.ts";

/** One message of a request's history. */
export interface ScriptMessage {
  role: "user" | "assistant" | "tool";
  /** In a `tool` message, the text of all its results. */
  text: string;
  calls: { id: string; name: string; input: unknown }[];
  /** `failed` is known only where the wire format has a flag for it. */
  results: { id: string; name: string; text: string; failed: boolean }[];
  images: number;
}

/** A request as a script sees it, whatever its wire format. */
export interface ScriptRequest {
  readonly model: string;
  readonly system: string;
  readonly tools: string[];
  readonly messages: ScriptMessage[];
  /** The path of the agent that asks. */
  readonly agent: string;
  /** The agent's latest job, or the root's latest prompt. */
  readonly task: string;
  /** The number of assistant messages so far. */
  readonly step: number;
  /** The text of everything after the last assistant message, but for the notice of the date and the folder. */
  readonly last: string;
  /** The whole history as text. */
  readonly text: string;
  /** The reasoning effort. */
  readonly reasoning: string | undefined;
  readonly maxOutputTokens: number | undefined;
  readonly cacheKey: string | undefined;
  /** Aborts when the caller hangs up. */
  readonly signal: AbortSignal;
}

/** A tool call that the model makes. */
export interface Call {
  name: string;
  /** A string is sent as it is, so it can be malformed. */
  input: object | string;
  id?: string;
}

/** An HTTP error that a move answers with. */
export interface HttpFailure {
  status: number;
  message?: string;
  code?: string;
  /** Seconds. */
  retryAfter?: number;
}

/** A move with any of its fields. */
export interface FullMove {
  text?: string;
  reasoning?: string;
  calls?: Call[];
  /** The number of deltas for the text, the reasoning and each call's arguments. */
  chunks?: number;
  /** The time until the response begins. */
  delayMs?: number;
  /** `none` ends the stream without a finish reason. */
  finish?: "length" | "none";
  /** Replaces the counted tokens. */
  usage?: Partial<Pick<Usage, "input_tokens" | "cached_input_tokens" | "cache_write_tokens" | "output_tokens">>;
  /** Answers with an HTTP error. */
  error?: HttpFailure;
  /** Ends the stream with an error, after its content. */
  streamError?: string;
  /** Stays silent after its content, until the caller hangs up. */
  hang?: true;
}

const FIELDS: Record<keyof FullMove, true> = {
  text: true,
  reasoning: true,
  calls: true,
  chunks: true,
  delayMs: true,
  finish: true,
  usage: true,
  error: true,
  streamError: true,
  hang: true,
};

/** The model's reply: a final answer, tool calls, or either with details and faults. */
export type Move = string | Call[] | FullMove;

/** Picks the model's reply to each request. */
export type Script = (request: ScriptRequest) => Move | Promise<Move>;

/** A call of the tool with this name, for a move. */
export function call(name: string, input: Call["input"] = {}): Call {
  return { name, input };
}

export function toFullMove(move: Move): FullMove {
  if (typeof move === "string") return { text: move };
  if (Array.isArray(move)) return { calls: move };
  if (typeof move === "object" && move && Object.keys(move).every((key) => Object.hasOwn(FIELDS, key))) return move;
  throw new Error(
    `${JSON.stringify(move)} is not a move. Give a string, a list of calls, or any of { ${Object.keys(FIELDS).join(", ")} }.`,
  );
}

function isFinal(move: Move): boolean {
  const { calls, error, streamError, hang, finish } = toFullMove(move);
  return !(calls?.length || error || streamError || hang || finish);
}

/** A script from a list of moves for each agent's path, with `*` for all others. The request's `step` picks the move. */
export function byAgent(agents: Record<string, Script | (Move | Script)[]>): Script {
  return async (request) => {
    const { agent, step } = request;
    const moves = agents[agent] ?? agents["*"];
    if (!moves) throw new Error(`No moves for ${agent}. There are moves for: ${Object.keys(agents).join(", ")}.`);
    if (typeof moves === "function") return moves(request);
    if (!Array.isArray(moves)) throw new Error(`The moves for ${agent} must be a list or a function.`);
    const entry = moves[step] ?? moves.at(-1);
    const move = typeof entry === "function" ? await entry(request) : entry;
    if (move !== undefined && (step < moves.length || isFinal(move))) return move;
    throw new Error(`${agent} is at step ${step}, past the end of its list, whose last move is not a final answer.`);
  };
}
