import { promptOf, toolNamesOf } from "../core/agent-config.ts";
import { Refusal } from "../core/errors.ts";
import type { MailOptions } from "../core/events.ts";
import { type Address, HOST, isWithin, JUDGE } from "../core/paths.ts";
import type { Report } from "../core/spawn.ts";
import { type Agent, chatterOf, subtreeOf, type UnreadMessage, unreadOf } from "../core/state.ts";
import { howOutcomeComes } from "../core/tool.ts";
import type { Tree } from "./tree.ts";

/** Queues mail. It waits for the recipient's next step, and starts none. */
export function send(tree: Tree, from: Address, to: Agent, text: string, options?: MailOptions): void {
  checkMail(from, to, text);
  tree.record(to.path, { type: "mail", from, kind: "message", ...options, body: text });
}

/** Sets the recipient to work, and sends its result to `from`. */
export function followUp(tree: Tree, from: Address, to: Agent, text: string, options: MailOptions = {}): void {
  const { budget } = options;
  checkMail(from, to, text);
  checkChatter(tree, from, to);
  if (budget !== undefined) checkBudget(to, budget);
  tree.record(to.path, { type: "mail", from, kind: "task", ...options, body: text });
}

/** Mail from Covey itself. */
export function notice(tree: Tree, to: Agent, text: string, options?: MailOptions): void {
  tree.record(to.path, { type: "mail", from: to.path, kind: "notice", ...options, body: text });
}

export function report(tree: Tree, to: Agent, { from, status, labels, text }: Report): void {
  tree.record(to.path, { type: "mail", from, kind: "report", status, labels, body: text });
  wake(tree, to.path);
}

/** The mail that enters the agent's history at its next step. */
export function deliverable(tree: Tree, agent: Agent): UnreadMessage[] {
  // After an interrupt or a failure, mail waits for a follow-up. A compaction doesn't count as one.
  if (agent.pending?.onlyCompacts && agent.lastStop !== "done") return [];
  const messages = unreadOf(tree.state, agent.path).filter((message) => !tree.unacknowledged.has(message));
  return tree.limits.delivery === "push" ? messages : messages.filter(({ kind }) => kind !== "result");
}

/** Whether the agent has mail that calls for another step. */
export function hasMail(tree: Tree, agent: Agent): boolean {
  return deliverable(tree, agent).some(({ quiet }) => !quiet);
}

/** What a model is told of work that goes on in the background. */
export function howResultComes({ limits, journal }: Tree, { spec }: Agent): string {
  return howOutcomeComes(limits.delivery === "push", toolNamesOf(spec, promptOf(journal, spec)));
}

/** Moves mail from a mailbox into the history. One event does both, so a crash can't lose or repeat it. */
export function deliver(tree: Tree, to: Address, messages: UnreadMessage[], call?: string): void {
  if (messages.length > 0) tree.record(to, { type: "delivered", mail: messages.map(({ seq }) => seq), call });
}

/** Like `deliver`, except that an outside root's mail stays unacknowledged until its host confirms it. */
export function take(tree: Tree, to: Address, messages: UnreadMessage[], call?: string): void {
  if (tree.state.agents.get(to)?.spec.outside) for (const message of messages) tree.unacknowledged.set(message, call);
  else deliver(tree, to, messages, call);
}

/** Wakes the recipient of a result, if it is idle and its last turn ended with an answer. */
export function wake(tree: Tree, address: Address): void {
  const agent = tree.state.agents.get(address);
  const hadAnswered = agent && !agent.pending && agent.lastStop === "done";
  if (hadAnswered && tree.limits.delivery === "push") tree.record(address, { type: "woken" });
}

/** Two agents that only acknowledge each other would otherwise go on until the budget is spent. */
export function checkChatter({ state, limits }: Tree, from: Address, to: Agent): void {
  if (chatterOf(state, from, to) < limits.maxChatter) return;
  throw new Refusal(
    `You have woken ${to.path} ${limits.maxChatter} times in a row with no work done by either of you (--max-chatter). Send nothing more, and give your final answer.`,
  );
}

export function checkText(text: string): void {
  if (typeof text !== "string") throw new Refusal("The message must be a string.");
  if (text.trim() === "") throw new Refusal("The message is empty. Say what is wanted.");
}

function checkBudget(agent: Agent, budget: number): void {
  const { path, parent, spec, subtree } = agent;
  if (!parent) throw new Refusal("The root has no budget of its own. The run's is set with --budget.");
  if (!(budget > subtree.tokens)) {
    throw new Refusal(`${path} has used ${subtree.tokens} tokens. Its budget is a total, so give more than that.`);
  }
  // Requests in flight have reserved against the old ceiling.
  if (budget < (spec.budget ?? 0) && subtreeOf(agent).some(({ pending }) => pending)) {
    throw new Refusal(`${path} is at work, so its budget of ${spec.budget} can only be raised.`);
  }
}

function checkMail(from: Address, to: Agent, text: string): void {
  checkText(text);
  if (from === to.path) throw new Refusal(`You are ${from}. Name another agent.`);
  if (to.spec.owner === JUDGE && to.pending && ![HOST, JUDGE].includes(from) && !isWithin(from, to.path)) {
    throw new Refusal(`${to.path} is judging for the user, and takes no mail from agents until it has decided.`);
  }
}
