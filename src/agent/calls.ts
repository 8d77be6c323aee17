/** The second half of a step: run the reply's calls. This is where every limit on an agent's authority holds. */

import { abortable, onAbort } from "../core/abort.ts";
import { toolNamesOf } from "../core/agent-config.ts";
import { messageOf, Refusal } from "../core/errors.ts";
import { abridge, brief, someOf } from "../core/text.ts";
import { CODING_TOOLS, type FileView, TASK_TOOLS, type Tool, type ToolContext, type ToolOutput } from "../core/tool.ts";
import { locate } from "../workspace/files/locate.ts";
import type { Call, History } from "./history.ts";
import type { Step } from "./step.ts";

const LONGEST_RESULT = 64_000;

/** The parameters that best say what a call is about, for lists and status lines. */
const SUBJECTS = ["command", "pattern", "path", "url", "task_name", "target", "targets", "task_id", "title"];

/** The part of a step that its calls need. */
interface Calling extends Pick<Step, "turn" | "prompt" | "findTool" | "handOff" | "shell" | "clock" | "limits"> {
  history: Pick<History, "calls" | "files">;
}

/** Runs those that have no result yet. A call's failure is its result; only the end of the turn rejects. */
export async function runCalls(step: Calling, calls = step.history.calls): Promise<void> {
  const started: Record<Exclude<Tool["effect"], "merge">, Promise<unknown>[]> = {
    read: [],
    write: [],
    journal: [],
    wait: [],
  };
  for (const call of calls) {
    if (call.output) continue;
    const own = step.findTool(call.tool)?.effect ?? "journal";
    const effect = own === "merge" ? "write" : own;
    const before = started.write.slice(-1);
    if (effect === "write") before.push(...started.read.splice(0));
    if (effect === "wait") before.push(...started.journal);
    started[effect].push(before.length > 0 ? Promise.all(before).then(() => runCall(step, call)) : runCall(step, call));
  }
  await Promise.all(Object.values(started).flat());
}

/** `cancel` ends this call alone, as a failure. */
export async function runCall(step: Calling, call: Call, cancel?: AbortSignal): Promise<ToolOutput> {
  const { turn } = step;
  const files: FileView[] = [];
  const output = await dispatch(step, call, files, cancel).catch(
    (error): ToolOutput => ({ text: messageOf(error), failed: true }),
  );
  turn.signal.throwIfAborted();
  if (output.text.length > LONGEST_RESULT) {
    const file = turn.spill(`call-${turn.agent.lastReply}-${step.history.calls.indexOf(call)}`, output.text);
    output.text = `${abridge(output.text, LONGEST_RESULT / 2)}\n[Read the whole in ${file}]`;
  }
  turn.finishCall(call.id, output, files.length > 0 ? files : undefined);
  return output;
}

async function dispatch(step: Calling, call: Call, files: FileView[], cancel?: AbortSignal): Promise<ToolOutput> {
  const { turn, history, clock } = step;
  const isRepeat = turn.pending.calls.get(call.id)?.subject !== undefined;
  if (isRepeat && (step.findTool(call.tool)?.effect ?? "write") === "write") {
    throw new Refusal("Outcome unknown: the process ended while this call ran. Check its effect before you repeat it.");
  }
  const tool = toolFor(step, call);
  // A tool may write into its input, and the original stays in the history.
  const input = await tool.parse(structuredClone(call.input));

  const isWork = tool.effect === "read" || tool.effect === "write";
  if (turn.workspace.origin && (isWork || tool.access)) {
    // Under a slot, so that children in the queue cost no folder.
    using _slot = await turn.slot();
    await turn.openWorkspace?.();
    // Only Covey's own tools look through the mount.
    if (isWork && ![...CODING_TOOLS, ...TASK_TOOLS].includes(tool.name)) await turn.workspace.copy?.makeWhole?.();
  }

  const timeoutMs = tool.timeoutMs ?? step.limits.toolTimeout * 1000;
  let timer: Disposable | undefined;
  const controller = new AbortController();
  using _cancel = onAbort(turn.signal, () => controller.abort(turn.signal.reason));
  using _cancelAlone = cancel && onAbort(cancel, () => controller.abort(cancel.reason));
  const { signal } = controller;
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
  const feedback = await turn.authorize(call, access, signal);
  if (access.kind === "write") step.shell.permit(locate(turn.workspace, access.path).given);

  using _slot = isWork ? await turn.slot() : undefined;
  if (!isRepeat) turn.record({ type: "tool_started", call: call.id, tool: call.tool, subject: subjectOf(call) });
  if (tool.effect === "write") await turn.committed();
  signal.throwIfAborted();
  const giveUp = () => controller.abort(new Refusal(`Timed out after ${timeoutMs} ms. It may have partly run.`));
  timer = isWork ? clock.after(timeoutMs, giveUp) : undefined;
  using _timer = timer;
  const output = await abortable(Promise.resolve(tool.run(input, context)), signal);
  const { text, ...rest } = typeof output === "string" ? { text: output } : output;
  return { ...rest, text: feedback ? `${text}\n[Approved: ${feedback}]` : text };
}

function toolFor({ turn, prompt, findTool }: Calling, call: Call): Tool {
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

function subjectOf({ input }: Call): string {
  const values = input as Record<string, unknown>;
  const key = SUBJECTS.find((each) => typeof values[each] === "string" || Array.isArray(values[each]));
  const subject = key && values[key];
  return brief(Array.isArray(subject) ? subject.join(", ") : String(subject ?? ""));
}
