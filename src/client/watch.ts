/**
 * A session for a display that can't open its journal, such as a page in a browser: a server passes on what these
 * return. They take a whole id only, since a name such as `last` could come to mean another session between two calls.
 */
import { addAbortListener } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { homeOf, type Places } from "../config/places.ts";
import type { MailEvent } from "../core/envelope.ts";
import { Refusal } from "../core/errors.ts";
import type { Delta, Event, EventHeader } from "../core/events.ts";
import { Cursor, type Page } from "../journal/cursor.ts";
import { SessionFolder } from "../journal/folder.ts";
import type { JournalReader } from "../journal/reader.ts";
import { dial } from "./socket/dial.ts";

export type { Places };

const HEADERS_A_PAGE = 4096;
const POLL_MS = 500;

/** `watched`: another program has the session open, and takes no commands. */
export type Presence = "steerable" | "watched" | "closed";

export type Update =
  | { type: "headers"; events: EventHeader[] }
  /** One agent's events, with the mail that they deliver. */
  | { type: "events"; events: Event[]; mail: MailEvent[] }
  | Delta
  /** All that has happened so far has been sent. */
  | { type: "current"; presence: Presence };

interface WatchOptions extends Places {
  from: number;
  /** Its whole events and its streamed text, in place of the headers of all. */
  agent?: string;
  signal: AbortSignal;
}

/**
 * The past after event `from`, and then the present, through any number of processes that open the session. It counts
 * as an approver meanwhile, and throws once the signal aborts.
 */
export async function* watch(id: string, { from, agent, signal, ...places }: WatchOptions): AsyncGenerator<Update> {
  const folder = folderOf(id, places);
  const cursor =
    agent === undefined
      ? new Cursor<EventHeader>(from, (journal, range) => journal.headers(range), HEADERS_A_PAGE)
      : new Cursor<EventHeader>(from, (journal, range) => journal.eventsOf(agent, range));
  const updateOf = (journal: JournalReader, { events }: Page<EventHeader>): Update => {
    if (agent === undefined) return { type: "headers", events };
    const delivered = events.flatMap((event) => (event.type === "delivered" ? event.mail : []));
    const mail = delivered.map((seq) => journal.event<MailEvent["type"]>(seq));
    return { type: "events", events: events as Event[], mail };
  };
  for (;;) {
    signal.throwIfAborted();
    using connection = await dial(folder).catch(() => undefined);
    using _abort = addAbortListener(signal, () => connection?.[Symbol.dispose]());
    const notices = await connection
      ?.registerApprover()
      .then(connection.subscribe)
      .catch(() => undefined);
    const [stamp, isLive] = [folder.stamp().id, folder.isLive()];
    {
      using journal = folder.read();
      for (const page of cursor.catchUp(journal)) yield updateOf(journal, page);
      yield { type: "current", presence: notices ? "steerable" : isLive ? "watched" : "closed" };
      if (notices) {
        for await (const update of cursor.follow(journal, notices)) {
          if (update.type !== "delta") yield updateOf(journal, update);
          else if (update.agent === agent) yield update;
        }
        continue;
      }
    }
    // An open session can end or begin to listen with no write. A closed one is written as soon as it is opened.
    do await sleep(POLL_MS, undefined, { signal });
    while (!isLive && folder.stamp().id === stamp);
  }
}

export function readEvents(id: string, numbers: number[], places: Places): Event[] {
  using journal = folderOf(id, places).read();
  return numbers.map((seq) => journal.event(seq));
}

/** The session checks the name and the parameters. */
export async function sendCommand(id: string, name: string, params: unknown, places: Places): Promise<unknown> {
  using connection = await dial(folderOf(id, places));
  return await connection.request(name, params);
}

function folderOf(id: string, places: Places): SessionFolder {
  const folder = new SessionFolder(homeOf(places), id);
  if (!folder.exists()) throw new Refusal(`There is no session "${id}".`);
  return folder;
}
