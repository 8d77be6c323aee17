/** Where tool calls, commands and their output meet the user's extensions. */
import { hash } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, Refusal } from "../core/errors.ts";
import type { Event } from "../core/events.ts";
import type { CallOutput } from "../core/extension.ts";
import { Mutex } from "../core/mutex.ts";
import type { CallInterceptor, CallRef, FinishedCall, Interception } from "../core/runner.ts";
import { type Agent, callKey, type Task } from "../core/state.ts";
import { type FileView, TASK_VIEW, UNREAD } from "../core/tool.ts";
import { intercept, interceptAndAsk } from "./intercept.ts";
import type { Tree } from "./tree.ts";

function firstInterceptor({ extensions }: Tree): string | undefined {
  return (extensions.with("beforeToolCall")[0] ?? extensions.with("afterToolCall")[0])?.name;
}

/** For an agent whose calls run where no extension can see them. */
export function refuseUnseenCalls(tree: Tree, who: string): void {
  const name = firstInterceptor(tree);
  if (name) throw new Refusal(`The extension ${name} looks at every tool call, and can't see those of ${who}.`);
}

export function screensOutput({ extensions }: Tree): boolean {
  return extensions.with("afterToolCall").length > 0;
}

/** For the calls of an agent's model. Undefined while no extension looks at calls. */
export function callInterceptorOf(tree: Tree, agent: Agent): CallInterceptor | undefined {
  if (!firstInterceptor(tree)) return undefined;
  // A slow answer must not let a later call of the step overtake this one.
  const order = new Mutex();
  const fileOf = (call: string) =>
    join(tree.deps.folder.path, `unscreened-${hash("sha256", callKey(agent.path, call))}`);
  return {
    async before({ id: call, tool, input: value }, signal) {
      using _turn = await order.take("", signal);
      return await intercept(tree, "beforeToolCall", { agent, call, value, signal, isUnique: true, facts: { tool } });
    },
    async after(finished, signal) {
      if (!screensOutput(tree)) return finished;
      const { call, output, files } = finished;
      keep(tree, agent, finished, fileOf(call.id));
      const { value, changedBy } = await screenOutput(tree, agent, call, output, signal);
      if (value === output) return finished;
      const note = changedBy.length > 0 ? `\n[The extension ${changedBy.join(" and ")} changed this output.]` : "";
      // Images are dropped, since they may show what was taken out of the text.
      const changed = { text: value.text + note, failed: value.failed, statuses: output.statuses };
      return { call, output: changed, files: value.text.includes(output.text) ? files : files.map(asUnread) };
    },
    kept: (call) => JSON.parse(readFileSync(fileOf(call), "utf8")),
  };
}

/**
 * A hook may outlast the process, and the call must then neither run again nor lose its output. That waits in a file
 * which agents can't read, since the journal is to have only what the hook lets through.
 */
function keep(tree: Tree, agent: Agent, finished: FinishedCall, file: string): void {
  const call = finished.call.id;
  if (!agent.pending?.calls.get(call)?.hasRun) {
    writeFileSync(file, JSON.stringify(finished), { mode: 0o600 });
    tree.record(agent.path, { type: "tool_ran", call });
  }
  tree.feed.on("event", function forget(event: Event) {
    if (event.type !== "tool_finished" || event.agent !== agent.path || event.call !== call) return;
    tree.feed.off("event", forget);
    rmSync(file, { force: true });
  });
}

/** A model that wrote back a file of which it saw a changed text would destroy the original. */
function asUnread(view: FileView): FileView {
  return view.changed || view.path.startsWith(TASK_VIEW) ? view : { ...view, version: UNREAD + view.version };
}

/** Gives the very same `output` if nothing has changed it. One that is refused, or that a hook fails on, is withheld. */
export async function screenOutput(
  tree: Tree,
  agent: Agent,
  { id: call, tool, input }: CallRef,
  output: CallOutput,
  signal: AbortSignal,
): Promise<Interception<CallOutput>> {
  const value = { text: output.text, failed: output.failed === true };
  try {
    const screened = await interceptAndAsk(tree, "afterToolCall", {
      agent,
      call,
      tool,
      signal,
      value,
      facts: { tool, input },
    });
    return screened.changedBy.length > 0 ? screened : { value: output, changedBy: [] };
  } catch (error) {
    const text = `The call ran, but its output is withheld. ${messageOf(error)}`;
    return { value: { text, failed: true }, changedBy: [] };
  }
}

/** What a task gives its owner counts as more output of the call that started it. */
export async function screenTaskOutput(
  tree: Tree,
  task: Task,
  output: CallOutput,
  signal: AbortSignal,
): Promise<CallOutput> {
  const call = screensOutput(tree) ? callOf(tree, task) : undefined;
  return call ? (await screenOutput(tree, tree.registry.find(task.owner), call, output, signal)).value : output;
}

function callOf({ journal, state }: Tree, { owner, call: id }: Task): CallRef | undefined {
  const changed = id && state.agents.get(owner)?.intercepted?.get(callKey("beforeToolCall", id));
  for (const event of id ? journal.eventsOf(owner) : []) {
    const parts = event.type === "replied" ? event.body.content : [];
    const part = parts.find((each) => each.type === "tool-call" && each.toolCallId === id);
    if (part?.type !== "tool-call") continue;
    const input = (changed && journal.event<"intercepted">(changed).body) || part.input;
    return { id: part.toolCallId, tool: part.toolName, input };
  }
  return undefined;
}
