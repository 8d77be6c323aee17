/** A request that Covey refuses. The message names the cause and the fix, for a model or a person alike. */
export class Refusal extends Error {
  override name = "Refusal";
}

/** The journal can't be opened or written. */
export class JournalError extends Error {
  override name = "JournalError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Something wrong in a file that a user wrote. Lines count from 1. */
export interface Diagnostic {
  file: string;
  line: number;
  message: string;
}
