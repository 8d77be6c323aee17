/** What an agent's config lets it do. These are rules of authority, so each has this one place. */
import type { AgentConfig, AgentSpec, EventSource } from "./events.ts";
import type { Prompt } from "./model.ts";

/** Has every key, also those that are unset. */
export function configIn(spec: AgentConfig): AgentConfig {
  const { role, model, reasoning, prompt, permissions, terms, max_steps, reviewer, server_tools } = spec;
  return { role, model, reasoning, prompt, permissions, terms, max_steps, reviewer, server_tools };
}

export function promptOf(journal: EventSource, { prompt }: Pick<AgentSpec, "prompt">): Prompt {
  return journal.event<"prompt_stored">(prompt).body;
}

/** Those that it may call, which for a fork can be fewer than its prompt lists. */
export function toolNamesOf(spec: AgentSpec, prompt: Prompt): string[] {
  return spec.tools ?? prompt.tools.map(({ name }) => name);
}

/** A role can only lower the session's limit. */
export function maxStepsOf(spec: AgentSpec, sessionLimit: number): number {
  return Math.min(spec.max_steps ?? sessionLimit, sessionLimit);
}
