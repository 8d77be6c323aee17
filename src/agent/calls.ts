/** The second half of a step: run the reply's calls. This is where every limit on an agent's authority holds. */

import { abortable, onAbort } from "../core/abort.ts";
import { toolNamesOf } from "../core/agent-config.ts";
import { messageOf, Refusal } from "../core/errors.ts";
import type { CallRef, FinishedCall } from "../core/runner.ts";
import { abridge, brief, someOf } from "../core/text.ts";
import type { FileView, Tool, ToolContext, ToolOutput } from "../core/tool.ts";
import { locate } from "../workspace/files/locate.ts";
import { type CallKind, CallOrder } from "./call-order.ts";
import type { Call, History } from "./history.ts";
import type { Step } from "./step.ts";

const LONGEST_RESULT = 64_000;

/** The parameters that best say what a call is about, for lists and status lines. */
const SUBJECTS = ["command", "pattern", "path", "url", "task_name", "target", "targets", "task_id", "title"];

/** The part of a step that its calls need. */
interface CallStep extends Pick<Step, "turn" | "prompt" | "findTool" | "handOff" | "shell" | "clock" | "limits"> {
  history: Pick<History, "calls" | "files">;
}

/** Runs the calls that have no result yet. A failed call gives an error result. Rejects only if the turn is aborted. */
export async function runCalls(step: CallStep, calls = step.history.calls): Promise<void> {
  const order = new CallOrder();
  const start = (call: Call) => order.run(kindOf(step, call), () => runCall(step, call));
  await Promise.all(calls.filter(({ output }) => !output).map(start));
}

function kindOf({ findTool }: CallStep, { tool, input }: Call): CallKind {
  const isBackgroundSpawn = tool === "spawn_agent" && String(Object(input).run_in_background) !== "false";
  return isBackgroundSpawn ? "spawn" : (findTool(tool)?.effect ?? "journal");
}

/** `cancel` ends this call alone, as a failure. */
export async function runCall(step: CallStep, call: Call, cancel?: AbortSignal): Promise<ToolOutput> {
  const { turn } = step;
  const controller = new AbortController();
  using _cancel = onAbort(turn.signal, () => controller.abort(turn.signal.reason));
  using _cancelAlone = cancel && onAbort(cancel, () => controller.abort(cancel.reason));
  const finish = async (): Promise<FinishedCall> => {
    const finished = turn.pending.calls.get(call.id)?.hasRun
      ? keptOf(turn, call)
      : await dispatch(step, call, controller);
    turn.signal.throwIfAborted();
    // The controller has aborted if the tool timed out, and that outcome is screened too.
    return (await turn.interceptor?.after(finished, AbortSignal.any([turn.signal, cancel ?? []].flat()))) ?? finished;
  };
  const { output, files } = await finish().catch((error) => ({ output: failure(error), files: [] }));
  turn.signal.throwIfAborted();
  if (output.text.length > LONGEST_RESULT) {
    const file = turn.spill(`call-${turn.agent.lastReply}-${step.history.calls.indexOf(call)}`, output.text);
    output.text = `${abridge(output.text, LONGEST_RESULT / 2)}\n[Read the whole in ${file}]`;
  }
  turn.finishCall(call.id, output, files.length > 0 ? files : undefined);
  return output;
}

function failure(error: unknown): ToolOutput {
  return { text: messageOf(error), failed: true };
}

function keptOf({ interceptor }: CallStep["turn"], call: Call): FinishedCall {
  if (interceptor) return interceptor.kept(call.id);
  throw new Refusal("The call ran, but its output waited for an extension that is no longer loaded. Don't repeat it.");
}

/** Throws if the tool doesn't get to run. What the tool itself throws is its output. */
async function dispatch(step: CallStep, given: Call, controller: AbortController): Promise<FinishedCall> {
  const { turn, history, clock } = step;
  const isRepeat = turn.pending.calls.get(given.id)?.subject !== undefined;
  if (isRepeat && (step.findTool(given.tool)?.effect ?? "write") === "write") {
    throw new Refusal("Outcome unknown: the process ended while this call ran. Check its effect before you repeat it.");
  }
  const tool = toolFor(step, given);
  const { signal } = controller;
  const files: FileView[] = [];
  const { call, input, ask, notes } = await argumentsOf(turn, tool, given, signal);

  const isWork = tool.effect === "read" || tool.effect === "write";
  if (turn.workspace.origin && (isWork || tool.access)) {
    // Under a slot, so that children in the queue cost no folder.
    using _slot = await turn.slot();
    await turn.openWorkspace?.({ whole: isWork && !tool.usesMount });
  }

  const timeoutMs = tool.timeoutMs ?? step.limits.toolTimeout * 1000;
  let timer: Disposable | undefined;
  const context: ToolContext = {
    agent: turn.agent.path,
    role: turn.agent.spec.role,
    call: call.id,
    signal,
    workspace: turn.workspace,
    mode: turn.mode,
    shell: step.shell,
    timeoutMs,
    seen: (path) => history.files.get(path),
    saw: (view) => void files.push(view),
    authorize: async (access, asking = signal) => void (await turn.authorize(call, access, asking)),
    handOff: step.handOff,
    runJob(job, options) {
      // A job has a time limit of its own, and leaves the foreground in time.
      timer?.[Symbol.dispose]();
      return turn.runJob(call.id, job, { ...options, signal });
    },
  };
  const access = tool.access ? await tool.access(input, context) : ({ kind: "call", mutates: false } as const);
  const feedback = await turn.authorize({ ...call, ask }, access, signal);
  if (feedback) notes.push(`[Approved: ${feedback}]`);
  if (access.kind === "write") step.shell.permit(locate(turn.workspace, access.path).given);

  using _slot = isWork ? await turn.slot() : undefined;
  if (!isRepeat) turn.record({ type: "tool_started", call: call.id, tool: call.tool, subject: subjectOf(call) });
  if (tool.effect === "write") await turn.committed();
  signal.throwIfAborted();
  const giveUp = () => controller.abort(new Refusal(`Timed out after ${timeoutMs} ms. It may have partly run.`));
  timer = isWork ? clock.after(timeoutMs, giveUp) : undefined;
  using _timer = timer;
  const run = async () => await tool.run(input, context);
  const output = await abortable(run(), signal).catch(failure);
  const { text, ...rest } = typeof output === "string" ? { text: output } : output;
  return { call, files, output: { ...rest, text: [text, ...notes].join("\n") } };
}

/** Parses the arguments, and again if extensions change them. `call` has them unparsed, as people are shown them. */
async function argumentsOf({ interceptor }: CallStep["turn"], tool: Tool, given: Call, signal: AbortSignal) {
  // A tool may write into its input, and the original stays in the history.
  const parse = async (input: unknown) => await tool.parse(structuredClone(input));
  const input = await parse(given.input);
  // A guard must see `"true"` as the tool will, as `true`.
  const call: CallRef = {
    id: given.id,
    tool: given.tool,
    input: (interceptor && tool.repaired?.(given.input)) ?? given.input,
  };
  const { value, changedBy = [], ask } = (await interceptor?.before(call, signal)) ?? {};
  if (changedBy.length === 0) return { call, input, ask, notes: [] };
  const change = `The extension ${changedBy.join(" and ")} changed this call's arguments.`;
  const changed = await parse(value).catch((error) => {
    throw new Refusal(`${change} They no longer fit: ${messageOf(error)}`);
  });
  return { call: { ...call, input: value }, input: changed, ask, notes: [`[${change}]`] };
}

function toolFor({ turn, prompt, findTool }: CallStep, call: Call): Tool {
  const allowed = toolNamesOf(turn.agent.spec, prompt);
  const tool = allowed.includes(call.tool) ? findTool(call.tool) : undefined;
  if (!tool) {
    const usable = someOf(allowed.filter(findTool), 40);
    const advice = usable ? `Your tools are: ${usable}.` : "You have no tools, so answer in plain text.";
    throw new Refusal(`You have no tool ${JSON.stringify(brief(call.tool))}. ${advice}`);
  }
  if (call.malformed) throw new Refusal(`${call.malformed} Call it again with one JSON object as its arguments.`);
  return tool;
}

function subjectOf({ input }: CallRef): string {
  const values = input as Record<string, unknown>;
  const key = SUBJECTS.find((each) => typeof values[each] === "string" || Array.isArray(values[each]));
  const subject = key && values[key];
  return brief(Array.isArray(subject) ? subject.join(", ") : String(subject ?? ""));
}
