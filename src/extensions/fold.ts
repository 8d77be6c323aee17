/**
 * What the extensions add to the journal and the state. Readers need this without the rest of an extension, so each
 * has it in its `state.ts`, which does no I/O and also runs in the dashboard's page.
 */
import type { EventHeader } from "../core/events.ts";
import { foldKernel } from "../core/fold.ts";
import type { State } from "../core/state.ts";
import { foldRemote, type RemoteTypes } from "./remote/state.ts";
import { foldTeam, type TeamTypes } from "./teams/state.ts";
import { foldWorkflow, type WorkflowTypes } from "./workflows/state.ts";
import { foldWorktrees, type WorktreeTypes } from "./worktrees/state.ts";

type Added = RemoteTypes & WorktreeTypes & TeamTypes & WorkflowTypes;

const FOLDS = [foldKernel, foldWorktrees, foldTeam, foldWorkflow, foldRemote];

export type AddedEvents = Added["events"];
export type AddedSpec = Added["spec"];
export type AddedToAgent = Added["agent"];
export type AddedToPending = Added["pending"];

/** The one function that turns events into state, for the tree, recovery and every UI alike. */
export function fold(state: State, event: EventHeader): void {
  for (const each of FOLDS) each(state, event);
}
