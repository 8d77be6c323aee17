import * as z from "zod";
import type { Tool } from "../core/tool.ts";
import type { CallContext } from "./define.ts";
import { tool } from "./tool.ts";

const BRIEF = z.object({
  summary: z.string().describe("What the user needs"),
  actions_taken: z.array(z.string()),
  recommendation: z.string(),
  urgency: z.enum(["low", "normal", "high"]),
});

/** What an agent writes for the role that takes over. */
export type Brief<Fields extends z.ZodRawShape> = z.output<typeof BRIEF> & z.output<z.ZodObject<Fields>>;

/** What `defineHandoff` takes. */
export interface HandoffOptions<Fields extends z.ZodRawShape> {
  name: string;
  /** When to hand the conversation over. */
  description: string;
  /** The domain's own part of the brief. */
  fields?: Fields;
  /** The role that takes over, or a function that picks it. If that throws, the agent is told why and goes on. */
  to: string | ((brief: Brief<Fields>, context: CallContext) => string | Promise<string>);
}

/** A tool with which an agent passes its conversation to another role, which answers from then on. */
export function defineHandoff<Fields extends z.ZodRawShape = Record<never, never>>(
  options: HandoffOptions<Fields>,
): Tool {
  const { name, description, fields = {}, to } = options;
  return tool({
    name,
    description,
    // It changes only the journal, but the choice of a role may take time and so needs a limit.
    effect: "read",
    input: BRIEF.extend(fields),
    async run(brief, context) {
      const role = typeof to === "string" ? to : await to(brief as Brief<Fields>, context);
      context.signal.throwIfAborted();
      context.handOff(role);
      return `The conversation was handed to you, as ${role}. Answer the user from here on. The brief:\n${JSON.stringify(brief)}`;
    },
  });
}
