import { EventEmitter } from "node:events";
import type { Places } from "../config/places.ts";
import type { Delta, Event } from "../core/events.ts";
import { fold } from "../extensions/fold.ts";
import { Cursor } from "../journal/cursor.ts";
import { readSession, type StoredSession } from "../session/stored.ts";
import { type Client, outputTail } from "./client.ts";
import type { Connection } from "./socket/dial.ts";

/** A client of a session in another process. Disposing of it changes nothing in the session. */
export interface AttachedClient extends Client, Disposable {
  /** Resolves when the connection has ended. If the session closed, listeners have heard its last event. */
  readonly closed: Promise<void>;
  /** Says that a person at this end can decide approvals, so that a run with no approver waits for them. */
  registerApprover(): Promise<void>;
}

/** Attaches to a running session by its id, the start of that, or `last`. Refuses if it takes no commands. */
export async function connect(name: string, places?: Places): Promise<AttachedClient> {
  const { dial } = await import("./socket/dial.ts");
  const stored = readSession(name, places);
  try {
    return await attach(stored, await dial(stored.folder));
  } catch (error) {
    stored[Symbol.dispose]();
    throw error;
  }
}

async function attach(stored: StoredSession, connection: Connection): Promise<AttachedClient> {
  const { id, state, journal, folder } = stored;
  const notices = await connection.subscribe();
  const feed = new EventEmitter<{ event: [Event | Delta] }>().setMaxListeners(0);
  let isDisposed = false;
  const follow = async () => {
    const cursor = new Cursor(state.seq, (reader, range) => reader.events(range));
    for await (const update of cursor.follow(journal, notices)) {
      for (const event of update.type === "delta" ? [update] : update.events) {
        if (isDisposed) return;
        if (event.type !== "delta") fold(state, event);
        feed.emit("event", event);
      }
    }
  };
  return {
    id,
    state,
    journal,
    closed: follow().catch((error) => {
      // Disposing closes the journal under the cursor.
      if (!isDisposed) throw error;
    }),
    subscribe(listener) {
      feed.on("event", listener);
      return { [Symbol.dispose]: () => void feed.off("event", listener) };
    },
    // The notice of the command's commit comes before the answer, and is folded before the event loop's next turn.
    command: (name, params) => connection.request(name, params).finally(() => new Promise(setImmediate)) as never,
    outputTail: (task) => outputTail(folder, task),
    registerApprover: connection.registerApprover,
    [Symbol.dispose]() {
      isDisposed = true;
      connection[Symbol.dispose]();
      stored[Symbol.dispose]();
    },
  };
}
