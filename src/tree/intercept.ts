/** Asks the user's extensions about a call, a spawn or a result. Any failure of theirs is a refusal that names them. */
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { abortable } from "../core/abort.ts";
import { messageOf, Refusal } from "../core/errors.ts";
import type { Extension, InterceptionPoint } from "../core/extension.ts";
import type { Interception } from "../core/runner.ts";
import { type Agent, callKey } from "../core/state.ts";
import { seekApproval } from "./approvals.ts";
import type { Tree } from "./tree.ts";

const USUAL_TIMEOUT_MS = 30_000;

/** What a hook may replace at each point. */
const CHANGES = {
  beforeToolCall: { field: "input", schema: z.looseObject({}) },
  afterToolCall: { field: "output", schema: z.object({ text: z.string(), failed: z.boolean().optional() }) },
  beforeSpawn: { field: "options", schema: z.looseObject({}) },
  beforeResult: { field: "text", schema: z.string() },
};

export interface Subject<Value> {
  agent: Agent;
  /** Names it in the journal and in a request for approval. */
  call: string;
  /** What a hook may replace, and the rest of what it is told. */
  value: Value;
  facts?: object;
  /** The same name comes up again only after a crash, and the journal then has the answer. */
  isUnique?: boolean;
  signal: AbortSignal;
}

/** A hook said `deny`. */
export class Denial extends Refusal {}

/** Each extension sees what those before it have changed. */
export async function intercept<Value>(
  tree: Tree,
  point: InterceptionPoint,
  subject: Subject<Value>,
): Promise<Interception<Value>> {
  const { agent, call, isUnique, signal } = subject;
  const earlier = isUnique && agent.intercepted?.get(callKey(point, call));
  if (earlier) {
    const { by, ask, body } = tree.journal.event<"intercepted">(earlier);
    return { value: (body ?? subject.value) as Value, changedBy: by, ask };
  }
  let { value } = subject;
  const changedBy: string[] = [];
  const reasons: string[] = [];
  for (const extension of tree.extensions.with(point)) {
    const { deny, ask, change } = await answerOf(tree, extension, point, { ...subject, value });
    if (deny) throw new Denial(`The extension ${extension.name} refused this: ${deny}`);
    if (ask) reasons.push(`The extension ${extension.name} asks: ${ask}`);
    if (!isDeepStrictEqual(change, value)) changedBy.push(extension.name);
    value = change;
  }
  signal.throwIfAborted();
  const ask = reasons.join(" ") || undefined;
  const body = changedBy.length > 0 && point !== "afterToolCall" ? value : undefined;
  if (ask || changedBy.length > 0)
    tree.record(agent.path, { type: "intercepted", point, call, by: changedBy, ask, body });
  return { value, changedBy, ask };
}

/** Like `intercept`, where no permission check follows that could put the question to a person. */
export async function interceptAndAsk<Value>(
  tree: Tree,
  point: InterceptionPoint,
  { tool, ...subject }: Subject<Value> & { tool: string },
): Promise<Interception<Value>> {
  const interception = await intercept(tree, point, subject);
  const { value, ask: reason } = interception;
  if (!reason) return interception;
  const call = { id: subject.call, tool, input: { [CHANGES[point].field]: value } };
  const [access, ruling] = [{ kind: "call", mutates: false } as const, { verdict: "ask" as const, reason, rules: [] }];
  await seekApproval(tree, subject.agent, { call, access, ruling }, subject.signal);
  return interception;
}

async function answerOf<Value>(
  tree: Tree,
  extension: Extension,
  point: InterceptionPoint,
  { agent, value, facts, signal }: Subject<Value>,
): Promise<{ deny?: string; ask?: string; change: Value }> {
  const { field, schema } = CHANGES[point];
  const context = { agent: agent.path, role: agent.spec.role, workspace: { root: tree.workspaceOf(agent).root } };
  return await guarded(tree, extension, signal, async (signal) => {
    // A hook gets a copy, so that a change in place can be told from the original.
    const given: Record<string, unknown> = { ...context, ...structuredClone({ ...facts, [field]: value }), signal };
    const answer: unknown = (await extension[point]?.(given as never)) ?? {};
    const reason = z.string().min(1).optional();
    const { data } = z.strictObject({ deny: reason, ask: reason, [field]: z.unknown().optional() }).safeParse(answer);
    const change = schema.safeParse(data?.[field] ?? given[field]).data;
    if (!data || change === undefined) {
      throw new Error(`${point} must return nothing, { deny: reason }, { ask: reason } or { ${field} }.`);
    }
    // An output that doesn't say whether it failed has failed if the original had.
    const whole = point === "afterToolCall" ? { ...value, ...Object(change) } : change;
    return { deny: data.deny as string, ask: data.ask as string, change: whole as Value };
  });
}

/** Runs an extension's own code under its time limit. */
export async function guarded<T>(
  { deps }: Tree,
  { name, timeoutMs = USUAL_TIMEOUT_MS }: Pick<Extension, "name" | "timeoutMs">,
  outer: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const limit = new AbortController();
  using _timer = deps.clock.after(timeoutMs, () => limit.abort(new Error(`It gave no answer in ${timeoutMs} ms.`)));
  const signal = AbortSignal.any([outer, limit.signal]);
  try {
    return await abortable(work(signal), signal);
  } catch (error) {
    outer.throwIfAborted();
    throw extensionFailure(name, error);
  }
}

export function extensionFailure(name: string, cause: unknown): Refusal {
  return new Refusal(`The extension ${name} failed: ${messageOf(cause)}`, { cause });
}
