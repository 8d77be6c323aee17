/** What the server sends to the page. */

import type { MailEvent } from "../core/envelope.ts";
import type { Delta, Event, EventHeader } from "../core/events.ts";
import type { SessionRow } from "../display/session.ts";

export interface Listing {
  rows: SessionRow[];
  total: number;
}

/** `watched`: another program has the session open, and takes no commands. */
export type Presence = "steerable" | "watched" | "closed";

export type Message =
  | { type: "heads"; events: EventHeader[] }
  /** One agent's events, with the mail that they deliver. */
  | { type: "events"; events: Event[]; mail: MailEvent[] }
  | Delta
  /** All that has happened so far has been sent. */
  | { type: "current"; presence: Presence }
  | { type: "refusal"; message: string };
