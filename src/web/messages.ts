/** What the server sends to the page. */
import type { MailEvent } from "../core/envelope.ts";
import type { Delta, Event, Head } from "../core/events.ts";
import type { Usage } from "../core/usage.ts";

export interface Listing {
  rows: ({ id: string; status: string; agents?: number; usage?: Usage } & Partial<Record<Remark, string>>)[];
  total: number;
}

type Remark = "prompt" | "error" | "cwd" | "updated";

/** `watched`: another program has the session open, and takes no commands. */
export type Presence = "steerable" | "watched" | "closed";

export type Message =
  | { type: "heads"; events: Head[] }
  /** One agent's events, with the mail that they deliver. */
  | { type: "events"; events: Event[]; mail: MailEvent[] }
  | Delta
  /** All that has happened so far has been sent. */
  | { type: "current"; presence: Presence }
  | { type: "refusal"; message: string };
