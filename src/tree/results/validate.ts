/** What an answer must pass before it is a result: the user's extensions, its schema, its reviewer and its check. */
import { findOutput } from "../../agent/output.ts";
import { answersOf } from "../../core/answers.ts";
import { messageOf } from "../../core/errors.ts";
import { JUDGE } from "../../core/paths.ts";
import type { Ending } from "../../core/result.ts";
import type { Turn } from "../../core/runner.ts";
import type { Verdict } from "../advance.ts";
import { Denial, interceptAndAsk } from "../intercept.ts";
import type { Uses } from "../kernel.ts";
import type { Tree } from "../tree.ts";
import { verdictOn } from "./checks.ts";
import { resultTextOf } from "./record.ts";
import { review } from "./review.ts";

type Deps = Uses<"tree" | "spawn" | "checks">;

export async function validateResult(deps: Deps, turn: Turn, ending: Ending): Promise<Verdict> {
  const { extensions } = deps.tree;
  const { agent, pending, signal } = turn;
  let verdict = await screen(deps.tree, turn, ending);
  // Partial work is kept, and never checked.
  const isAnswer = ending.stop_reason === "done" && !pending.onlyCompacts && !extensions.first("awaitsAnswer", agent);
  if (isAnswer && !verdict.rejection) {
    try {
      verdict = { ...verdict, ...(await judge(deps, turn, verdict.text)) };
    } catch (error) {
      signal.throwIfAborted();
      verdict.rejection = { stop_reason: "error", error: messageOf(error) };
    }
  }
  return { ...(await extensions.first("collectWork", agent)), ...verdict };
}

/** Asks the user's extensions. Text that they refuse, or fail on, reaches nobody. */
async function screen(tree: Tree, { agent, pending, journal, signal }: Turn, ending: Ending): Promise<Verdict> {
  const isExempt = agent.spec.owner === JUDGE || agent.spec.outside || pending.onlyCompacts;
  if (isExempt || tree.extensions.with("beforeResult").length === 0) return {};
  const { stop_reason } = ending;
  const { output_schema } = agent.spec;
  const found = output_schema && stop_reason === "done" ? findOutput(answersOf(journal, pending), output_schema) : {};
  const value = "text" in found ? String(found.text) : resultTextOf(journal, agent, pending, ending);
  const call = `result ${stop_reason} ${pending.seq} ${agent.lastReply}`;
  try {
    const subject = { agent, call, value, signal, tool: "result", facts: { stop_reason }, isUnique: true };
    const { value: text, changedBy } = await interceptAndAsk(tree, "beforeResult", subject);
    return changedBy.length > 0 ? { text } : {};
  } catch (cause) {
    signal.throwIfAborted();
    const error = messageOf(cause);
    if (stop_reason !== "done")
      return { text: "", rejection: { ...ending, error: `${ending.error ?? ""} ${error}`.trim() } };
    if (!(cause instanceof Denial)) return { text: "", rejection: { stop_reason: "error", error } };
    const feedback = `${error}\nYour answer was dropped. Put that right, then answer again in full.`;
    return { text: "", rejection: { stop_reason: "check_failed", error, feedback, discards: true } };
  }
}

/** `changed` is the text that an extension put in place of its answers. */
async function judge(deps: Deps, turn: Turn, changed?: string): Promise<Verdict> {
  const { agent, pending, signal } = turn;
  const { output_schema, check } = agent.spec;
  const answers = changed === undefined ? answersOf(turn.journal, pending) : [changed];
  const validated = output_schema && findOutput(answers, output_schema);
  if (validated && "fault" in validated) {
    const error = `The answer doesn't fit the output schema. ${validated.fault}`;
    const feedback = `${error}\nAnswer again, with the JSON alone.`;
    return { rejection: { stop_reason: "invalid_output", error, feedback } };
  }

  const objection = await review(deps, turn, answers);
  if (objection !== undefined) {
    const error = `The reviewer rejected the work: ${objection}`;
    const feedback = `${error}\nFix that, then answer again.`;
    return { ...validated, rejection: { stop_reason: "check_failed", error, feedback } };
  }

  const checking = deps.tree.extensions.first("checkWork", turn);
  if (checking) return { ...validated, ...(await checking) };
  return { ...validated, ...verdictOn(check ? await deps.checks.run(agent, check, signal) : undefined) };
}
