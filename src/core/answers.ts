import type { Event, EventSource } from "./events.ts";
import { untrimmedTextOf } from "./model.ts";
import type { PendingResult } from "./state.ts";

/** An agent's final answers since it was asked. */
export function answersOf(journal: EventSource, pending: PendingResult): string[] {
  const answers: string[] = [];
  for (const seq of pending.answers) addPiece(answers, pending, journal.event<"replied">(seq));
  return answers.map((text) => text.trim()).filter(Boolean);
}

/** Adds a reply's text to `texts`, or to the last of them if it goes on from where the output cap cut that. */
export function addPiece(texts: string[], { continuations }: PendingResult, { seq, body }: Event<"replied">): void {
  const start = (continuations?.includes(seq) && texts.pop()) || "";
  texts.push(start + untrimmedTextOf(body));
}
