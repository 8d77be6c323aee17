import type { Settings } from "../config/settings.ts";
import type { Clock } from "../core/clock.ts";
import type { Model, Prompt } from "../core/model.ts";
import type { Turn } from "../core/runner.ts";
import type { Shell } from "../core/shell.ts";
import type { Tool } from "../core/tool.ts";
import type { History } from "./history.ts";

export type StepLimits = Pick<Settings, "maxSteps" | "retries" | "toolTimeout">;

/** All that one step of an agent needs. */
export interface Step {
  turn: Turn;
  history: History;
  model: Model;
  prompt: Prompt;
  promptTokens: number;
  findTool(name: string): Tool | undefined;
  handOff(role: string): void;
  /** Markdown notes on the agent's work so far, for its summary. */
  recap(): string;
  shell: Shell;
  clock: Clock;
  limits: StepLimits;
}
