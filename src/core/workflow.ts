import type { Head } from "./events.ts";
import type { State } from "./state.ts";

export type WorkflowPayloads = Record<never, never>;

export type WorkflowState = Record<never, never>;

export function foldWorkflow(_state: State, _event: Head): void {}
