/** The host's own tools, written for Covey or for the AI SDK. */

import { writeFile } from "node:fs/promises";
import type { JSONSchema7 } from "@ai-sdk/provider";
import type * as z from "zod";
import { abortable } from "../core/abort.ts";
import type { Escalation } from "../core/authority.ts";
import { systemClock } from "../core/clock.ts";
import { messageOf, Refusal } from "../core/errors.ts";
import { checkKeys } from "../core/options.ts";
import type { Job, JobOutcome } from "../core/task.ts";
import type { SdkTool, Tool, ToolSet } from "../core/tool.ts";
import { tool } from "./tool.ts";

/** What your tool knows of its call. */
export interface CallContext {
  /** The calling agent's path. */
  agent: string;
  /** The calling agent's role. */
  role: string;
  /** The call's id. */
  call: string;
  /** Aborts when the call is interrupted or its time is up. */
  signal: AbortSignal;
  /** `root` is the folder in which the agent works, which may be its worktree. */
  workspace: { root: string };
  /** Runs work that may become a task. Gives its outcome or, once it is in the background, its task id. */
  runJob(job: Job, options?: { background?: boolean }): Promise<JobOutcome>;
}

const OPTIONS = [
  "name",
  "description",
  "input",
  "readOnly",
  "needsApproval",
  "background",
  "timeoutMs",
  "run",
] as const;

/** Whether a call needs approval: `true`, the reason, or the reason with more for the approver. */
export type ApprovalNeed = boolean | string | (Escalation & { reason: string }) | null | undefined;

/** What `defineTool` takes. */
export interface ToolOptions<Schema extends z.ZodType> {
  name: string;
  description: string;
  input: Schema;
  /** It changes nothing, so it may run beside other calls, in read-only mode, and again after a crash. */
  readOnly?: boolean;
  /** Whether a call needs approval. A string is the reason, shown to the approver. */
  needsApproval?:
    | ApprovalNeed
    | ((input: z.output<Schema>, context: CallContext) => ApprovalNeed | Promise<ApprovalNeed>);
  /** The call returns at once with a task id, and its outcome arrives as a notification. */
  background?: boolean | ((input: z.output<Schema>) => boolean);
  /** Replaces the session's `toolTimeout`. */
  timeoutMs?: number;
  /** A string reaches the model as it is, any other value as JSON, and an exception as a tool error. */
  run(input: z.output<Schema>, context: CallContext): unknown;
}

/** Makes a tool of a function and the zod schema of its input. */
export function defineTool<Schema extends z.ZodType>(options: ToolOptions<Schema>): Tool<z.output<Schema>> {
  const { name, description, input, timeoutMs } = options;
  if (!name || !input?._zod || !options.run)
    throw new Refusal(`The tool ${name ?? "that you define"} needs a name, a zod 4 schema as input, and run.`);
  checkKeys(`The tool ${name}`, options, OPTIONS);
  try {
    const made = tool({ name, description, input, timeoutMs, ...behaviourOf(options) });
    if ((made.inputSchema.type ?? "object") === "object") return made;
    throw new Error("Providers take only an object, so wrap it in z.object(…)");
  } catch (error) {
    throw new Refusal(`The input of the tool ${name} can't be shown to a model. ${messageOf(error)}.`);
  }
}

export async function adoptTools(set: ToolSet): Promise<Tool[]> {
  return await Promise.all(
    toolsIn(set).map(async ([name, each]) => {
      if (!name) throw new Refusal("An AI SDK tool has no name of its own. Pass it under one: tools: [{ weather }].");
      if (!/^[A-Za-z_][\w-]{0,63}$/.test(name)) {
        throw new Refusal(`Providers refuse the tool name "${name}". Use up to 64 letters, digits, _ and -.`);
      }
      return "effect" in each ? { ...each, name } : await fromSdk(name, each);
    }),
  );
}

/** Each with its key, if it has one, or else its own name. */
function toolsIn(value: unknown, key?: string): [string | undefined, Tool | SdkTool][] {
  if (Array.isArray(value)) return value.flatMap((each) => toolsIn(each));
  if (typeof value === "object" && value) {
    if ("inputSchema" in value) return [[key ?? (value as SdkTool).name, value as SdkTool]];
    if (key === undefined) return Object.entries(value).flatMap(([name, each]) => toolsIn(each, name));
  }
  throw new Refusal("The option tools takes only what defineTool(…), codingTools() or the AI SDK's tool(…) returns.");
}

async function fromSdk(name: string, { description, inputSchema, needsApproval, execute }: SdkTool): Promise<Tool> {
  if (!execute) throw new Refusal(`The tool ${name} has no execute function.`);
  const { asSchema, executeTool } = await import("@ai-sdk/provider-utils");
  const schema = asSchema(inputSchema as Parameters<typeof asSchema>[0]);
  const optionsOf = ({ call, signal }: CallContext) => ({ toolCallId: call, abortSignal: signal, messages: [] });
  return {
    name,
    description: typeof description === "string" ? description : "",
    inputSchema: (await schema.jsonSchema) as JSONSchema7,
    async parse(input) {
      const checked = (await schema.validate?.(input)) ?? { success: true, value: input };
      if (checked.success) return checked.value;
      throw new Refusal(`The arguments don't fit the tool's schema: ${checked.error.message}`);
    },
    ...behaviourOf({
      name,
      needsApproval: (input, context) =>
        typeof needsApproval === "function" ? needsApproval(input, optionsOf(context)) : needsApproval === true,
      async run(input, context) {
        const outputs = executeTool({ tool: { execute }, input, options: optionsOf(context) } as never);
        return (await Array.fromAsync(outputs)).at(-1)?.output;
      },
    }),
  };
}

function behaviourOf<Schema extends z.ZodType>(
  options: Omit<ToolOptions<Schema>, "description" | "input">,
): Pick<Tool<z.output<Schema>>, "effect" | "access" | "run"> {
  const { name, readOnly, needsApproval, background } = options;
  async function runToText(input: z.output<Schema>, context: CallContext): Promise<string> {
    const value = await options.run(input, context);
    return typeof value === "string" ? value : (JSON.stringify(value) ?? "Done.");
  }
  return {
    effect: readOnly ? "read" : "write",
    async access(input, context) {
      const need = typeof needsApproval === "function" ? await needsApproval(input, context) : needsApproval;
      const { reason, ...escalation } = need && typeof need === "object" ? need : { reason: need };
      const ask = need ? (typeof reason === "string" && reason) || "The tool needs approval." : undefined;
      return { kind: "call", mutates: !readOnly, ask, escalation };
    },
    run(input, context) {
      if (!(typeof background === "function" ? background(input) : background)) return runToText(input, context);
      const run: Job["run"] = async (task) => {
        const { timeoutMs } = context;
        const limit = new AbortController();
        using _timer = systemClock.after(timeoutMs, () => limit.abort(new Refusal(`Timed out after ${timeoutMs} ms.`)));
        const signal = AbortSignal.any([task.signal, limit.signal]);
        const text = await abortable(runToText(input, { ...context, signal }), signal);
        await writeFile(task.file, text, { mode: 0o600 });
        return { text };
      };
      return context.runJob(
        { kind: { name: "local_tool", letter: "l" }, description: name, run },
        { background: true },
      );
    },
  };
}
