/** One queue for the whole tree. It is in the journal, so a question and its answer outlive the process. */
import type { Access, Ruling } from "../core/authority.ts";
import { messageOf, Refusal } from "../core/errors.ts";
import type { Decision } from "../core/events.ts";
import { newId } from "../core/ids.ts";
import type { CallRef } from "../core/runner.ts";
import type { Agent, Approval, State } from "../core/state.ts";
import type { Tree } from "./tree.ts";
import { until } from "./until.ts";

type Ask = Extract<Ruling, { verdict: "ask" }>;

const VERDICTS: unknown[] = ["once", "session", "deny"] satisfies Decision["verdict"][];

/** Resolves with the approver's feedback, if there was any. */
export async function authorize(
  tree: Tree,
  agent: Agent,
  call: CallRef,
  access: Access,
  signal: AbortSignal,
  workspace = tree.workspaceOf(agent),
): Promise<string | undefined> {
  const { state, deps } = tree;
  const scope = { mode: tree.modeOf(agent), workspace, granted: state.granted };
  const ruling = await deps.policy.rule(call.tool, access, scope);
  const question = questionOf([ruling], call);
  return question && (await seekApproval(tree, agent, { call, access, ruling: question }, signal));
}

/** What a person must be asked before a call runs, if anything. Throws a `Refusal` if any of the rulings denies it. */
export function questionOf(rulings: Ruling[], { ask }: CallRef): Ask | undefined {
  const denial = rulings.find((each) => each.verdict === "deny");
  if (denial) throw new Refusal(denial.reason);
  const own = rulings.find((each) => each.verdict === "ask");
  // No rule or flag answers an extension's question.
  return ask ? { verdict: "ask", reason: own ? `${own.reason} ${ask}` : ask, rules: [] } : own;
}

/** Whether earlier answers for the whole session cover a request. */
export function isGranted({ granted }: State, { rules }: Pick<Ask, "rules">): boolean {
  return rules.length > 0 && rules.every((rule) => granted.includes(rule));
}

/** For a call that a policy or an extension leaves to a person. */
export async function seekApproval(
  tree: Tree,
  agent: Agent,
  { call, access, ruling }: { call: CallRef; access: Access; ruling: Ask },
  signal: AbortSignal,
): Promise<string | undefined> {
  const { state, deps } = tree;
  signal.throwIfAborted();
  const subject = subjectOf(access, call);
  const find = () =>
    state.approvals
      .values()
      .find((each) => each.agent === agent.path && each.call === call.id && each.subject === subject);
  if (!find()?.decision && !canAsk(tree)) {
    const advice = ruling.flag ? ` The user can allow it with ${ruling.flag}.` : "";
    throw new Refusal(`${ruling.reason} There is nobody to ask.${advice}`);
  }
  if (!find()) {
    const { reason, rules } = ruling;
    const request = { id: newId("q", deps.random), call: call.id, tool: call.tool, subject, reason, rules };
    tree.record(agent.path, {
      type: "approval_requested",
      ...request,
      ...(access.kind === "call" && access.escalation),
      body: { input: call.input },
    });
  }
  const approval = find();
  const decision = approval && (approval.decision ?? (await ask(tree, approval, call.input, signal)));
  if (decision?.verdict === "once" || decision?.verdict === "session") return decision.reason;
  throw new Refusal(`The request was denied${decision?.reason ? `: ${decision.reason}` : "."}`);
}

/** The only way to answer a request. The verdict `session` also approves the other open requests that it covers. */
export function decide(tree: Tree, id: string, decision: Decision): void {
  const { approvals } = tree.state;
  const approval = approvals.get(id);
  if (!approval || approval.decision) throw new Refusal(`There is no open approval request ${id}.`);
  if (!VERDICTS.includes(decision?.verdict))
    throw new Refusal('A decision needs a verdict: "once", "session" or "deny".');
  tree.record(approval.agent, { type: "approval_decided", id, verdict: decision.verdict, reason: decision.reason });
  if (decision.verdict !== "session") return;
  for (const other of approvals.values()) {
    if (isGranted(tree.state, other) && !other.decision) decide(tree, other.id, { verdict: "once" });
  }
}

/** Until this is disposed of, requests wait for a decision. When the last approver leaves, open ones are denied. */
export function registerApprover(tree: Tree): Disposable {
  tree.approvers++;
  return {
    [Symbol.dispose]() {
      tree.approvers--;
      if (canAsk(tree) || tree.state.suspended || tree.signal.aborted) return;
      for (const { id, decision } of tree.state.approvals.values()) {
        if (!decision) decide(tree, id, { verdict: "deny", reason: "nobody is left to ask" });
      }
    },
  };
}

function canAsk({ deps, approvers }: Tree): boolean {
  return deps.approve !== undefined || approvers > 0;
}

async function ask(tree: Tree, approval: Approval, input: unknown, signal: AbortSignal): Promise<Decision | undefined> {
  const { seq: _seq, decision: _decision, time, ...request } = approval;
  const asking = new AbortController();
  const answer = (decision?: Decision) => {
    const isOpen = !asking.signal.aborted && !approval.decision && tree.state.approvals.has(approval.id);
    if (decision !== undefined && isOpen) decide(tree, approval.id, decision);
  };
  const consult = async () => {
    await tree.journal.committed();
    if (!asking.signal.aborted) answer(await tree.deps.approve?.({ ...request, input, signal: asking.signal }));
  };
  consult()
    .catch((error) => answer({ verdict: "deny", reason: `the approver failed: ${messageOf(error)}` }))
    .catch((error) => tree.end(error));
  const limit = approval.timeoutMs ?? (tree.limits.approvalTimeout && tree.limits.approvalTimeout * 1000);
  const timeoutMs = limit && Math.max(0, time + limit - tree.deps.clock.now());
  try {
    // A request ends with its agent's result, even if other work, such as the host's, made it.
    const isOver = () => approval.decision || !tree.state.approvals.has(approval.id) || undefined;
    await until(tree, [approval.id, approval.agent], isOver, { signal, timeoutMs });
    answer({ verdict: "deny", reason: "nobody decided in time" });
    return approval.decision;
  } finally {
    if (!tree.state.suspended && !tree.signal.aborted) answer({ verdict: "deny", reason: "it was no longer needed" });
    asking.abort();
  }
}

function subjectOf(access: Access, call: CallRef): string {
  switch (access.kind) {
    case "read":
    case "write":
      return access.path;
    case "shell":
      return access.command;
    case "network":
      return access.domain;
    case "call":
      return JSON.stringify(call.input);
  }
}
