/** Waiting for results. A wait takes them from the mailbox, so they arrive here or as a notification and never both. */
import { Refusal } from "../core/errors.ts";
import type { Address } from "../core/paths.ts";
import type { Agent, Task, UnreadMessage } from "../core/state.ts";
import { take } from "./mail.ts";
import type { Tree } from "./tree.ts";
import { TREE, until, type WaitLimits } from "./until.ts";

export type Target = Agent | Task;

export interface Wait {
  waiter: Address;
  /** Absent: whatever comes first. */
  targets?: Target[];
}

export interface WaitOutcome {
  /** `steered`: a message came. `idle`: no result is pending. */
  reason: "done" | "steered" | "timeout" | "idle" | "suspended";
  collected: UnreadMessage[];
}

export async function wait(tree: Tree, request: Wait & WaitLimits & { call?: string }): Promise<WaitOutcome> {
  const { waiter, targets, call, foreground } = request;
  const senders = new Set(targets?.map(addressOf));
  const unfinished = [...(targets ?? [])];
  const messages = () =>
    (tree.state.mailboxes.get(waiter) ?? new Map<number, UnreadMessage>())
      .values()
      .filter((each) => !tree.unacknowledged.has(each));
  const finish = (reason: WaitOutcome["reason"]): WaitOutcome => {
    const results = messages().filter(({ kind }) => kind === "result");
    const collected = (targets ? results.filter(({ from }) => senders.has(from)) : results.take(1)).toArray();
    take(tree, waiter, collected, call);
    return { reason, collected };
  };

  let checked = 0;

  const attempt = () => {
    // Looking only at the last unfinished target keeps a wait for thousands linear.
    while (unfinished.length > 0 && !isAtWork(unfinished.at(-1))) unfinished.pop();
    if (targets && unfinished.length === 0) unfinished.push(...targets.filter(isAtWork));
    if (targets ? unfinished.length === 0 : messages().some(({ kind }) => kind === "result")) return finish("done");
    if (tree.state.suspended && (targets || expects(tree, waiter))) return finish("suspended");
    const isSteered = !foreground && (tree.state.agents.get(waiter)?.lastMail ?? 0) > checked;
    checked = tree.state.seq;
    if (isSteered && messages().some(({ kind, quiet }) => kind !== "result" && !quiet)) return finish("steered");
    return targets || expects(tree, waiter) ? undefined : finish("idle");
  };

  const immediate = attempt();
  if (immediate) return immediate;
  refuseDeadlock(tree, request);
  tree.waits.add(request);
  let { revivals } = tree;
  // A deadlock can also arise later: when an agent goes back to work, or another wait takes the only result to come.
  const attemptAgain = () => {
    const outcome = attempt();
    if (!outcome && !foreground && (!targets || revivals < tree.revivals)) refuseDeadlock(tree, request);
    revivals = tree.revivals;
    return outcome;
  };
  try {
    // Only an agent's wait ends on mail, and that of a foreground spawn doesn't.
    const hearsMail = !targets || (!foreground && tree.state.agents.has(waiter));
    const outcome = await until(tree, [TREE, ...senders, ...(hearsMail ? [waiter] : [])], attemptAgain, request);
    request.signal.throwIfAborted();
    return outcome ?? finish("timeout");
  } finally {
    tree.waits.delete(request);
  }
}

export function addressOf(target: Target): Address {
  return "path" in target ? target.path : target.id;
}

export function isAtWork(target?: Target): boolean {
  return target !== undefined && ("path" in target ? target.pending !== undefined : target.status === "running");
}

/** The agents and tasks that will send this address a result. */
export function expectedBy(tree: Tree, address: Address): Target[] {
  const tasks = tree.state.runningTasks.values().filter((task) => task.owner === address && !task.service);
  return [...(tree.state.pendingFor.get(address) ?? []), ...tasks];
}

function expects(tree: Tree, address: Address): boolean {
  return tree.state.pendingFor.has(address) || Boolean(tree.state.agents.get(address)?.dependants);
}

/** Refuses a wait that could never end. An agent can't finish before its children and whatever it waits for. */
function refuseDeadlock(tree: Tree, request: Wait): void {
  if (!tree.state.agents.has(request.waiter)) return;
  // An agent counts as stuck while it is being looked at, so only `free` is certain until a pass adds nothing to it.
  const free = new Set<Address>();
  let seen = new Set<Address>();
  let waits: Map<Address, Wait[]> | undefined;

  const needsWaiter = (target: Target): boolean => {
    const address = addressOf(target);
    if (!isAtWork(target) || free.has(address)) return false;
    if (seen.has(address)) return true;
    seen.add(address);
    const children = "path" in target ? target.children : [...(tree.state.pendingFor.get(address) ?? [])];
    // Only an agent with an open call can be in a wait.
    const mayWait = "path" in target && target.pending?.calls.size;
    if (mayWait) waits ??= Map.groupBy(tree.waits, ({ waiter }) => waiter);
    const blocked = children.some(needsWaiter) || Boolean(waits?.get(address)?.some(isBlocked));
    if (!blocked) free.add(address);
    return blocked;
  };
  const isBlocked = ({ waiter, targets }: Wait): boolean => {
    if (targets) return targets.some(needsWaiter);
    const expected = expectedBy(tree, waiter);
    return expected.length > 0 && expected.every(needsWaiter);
  };

  for (let before = -1; before < free.size; ) {
    before = free.size;
    seen = new Set([request.waiter]);
    if (!isBlocked(request)) return;
  }
  const culprit = (request.targets ?? expectedBy(tree, request.waiter)).find(needsWaiter);
  throw new Refusal(
    `Deadlock: you and ${culprit && addressOf(culprit)} would wait for each other, since it can't finish before you do. Go on without it, or give your final answer.`,
  );
}
