/** Reads an agent's config. These rules limit what it may do, so each is written only here. */
import type { AgentConfig, AgentSpec, EventSource } from "./events.ts";
import type { Prompt } from "./model.ts";

/** Picks the config out of a spec. Unset keys are present, so that spreading it clears old values. */
export function configIn(spec: AgentConfig): AgentConfig {
  const { role, model, reasoning, prompt, permissions, terms, max_steps, reviewer, server_tools } = spec;
  return { role, model, reasoning, prompt, permissions, terms, max_steps, reviewer, server_tools };
}

export function promptOf(journal: EventSource, { prompt }: Pick<AgentSpec, "prompt">): Prompt {
  return journal.event<"prompt_stored">(prompt).body;
}

/** The tools that the agent may call, which for a fork can be fewer than its prompt lists. */
export function toolNamesOf(spec: AgentSpec, prompt: Prompt): string[] {
  return spec.tools ?? prompt.tools.map(({ name }) => name);
}

/** A role can only lower the session's limit. */
export function maxStepsOf(spec: AgentSpec, sessionLimit: number): number {
  return Math.min(spec.max_steps ?? sessionLimit, sessionLimit);
}
