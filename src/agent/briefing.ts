import type { AgentSpec } from "../core/events.ts";

/**
 * What sets an agent apart from others of its role, with the lines that extensions have `added`. It comes as mail, so
 * that they can all share a cached prompt.
 */
export function briefingOf({ fork, check, output_schema, permissions }: AgentSpec, added: string[]): string {
  const lines = [
    fork?.turns === "all" &&
      "You are now a fork: a worker with a copy of the conversation above and the one job below. The rest is not yours to continue, and you can't fork again. Your final answer goes to the agent that forked you.",
    fork?.turns === "all" &&
      permissions === "read-only" &&
      "You are read-only, whatever the descriptions of your tools say.",
    ...added,
    check && `Your work must pass this command, which runs after your final answer: ${check}`,
    output_schema &&
      `Do the job first. Then give your final answer as JSON alone, valid under this schema: ${JSON.stringify(output_schema)}`,
  ];
  return lines.filter(Boolean).join("\n");
}
