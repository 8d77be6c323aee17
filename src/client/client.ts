import type { Delta, Event, EventSource } from "../core/events.ts";
import type { State } from "../core/state.ts";
import type { SessionFolder } from "../journal/folder.ts";
import type { Session } from "../session/api/session.ts";
import { readOutput } from "../workspace/output.ts";
import type { Commands } from "./commands.ts";

const TAIL_BYTES = 2000;

/** What a display needs of a session, the same whether that runs in this process or in another. */
export interface Client {
  /** The session's id. */
  readonly id: string;
  /** What the journal adds up to. It changes in place, and has each event before listeners hear of it. */
  readonly state: Readonly<State>;
  /** Reads past events, with their bodies. */
  readonly journal: EventSource;
  /** Hears each event from now on, and text as it streams. */
  subscribe(listener: (event: Event | Delta) => void): Disposable;
  /** Resolves once `state` shows the effect. Rejects with a `Refusal` where the session refuses. */
  command<Name extends keyof Commands>(name: Name, params: Commands[Name]["params"]): Promise<Commands[Name]["result"]>;
  /** The last 2,000 bytes that a task or a foreground job has written so far. */
  outputTail(id: string): string;
}

/** A client of a session that this process has open. */
export function createClient(session: Session): Client {
  const commands = import("./commands.ts");
  return {
    id: session.id,
    state: session.state,
    journal: session.journal,
    subscribe: (listener) => session.subscribe(listener),
    command: async (name, params) => (await (await commands).runCommand(session, name, params)) as never,
    outputTail: (id) => outputTail(session.folder, id),
  };
}

export function outputTail(folder: SessionFolder, id: string): string {
  const file = folder.outputFile(id);
  const { offset, remaining = 0 } = readOutput(file, 0, 0);
  return readOutput(file, Math.max(0, offset + remaining - TAIL_BYTES), TAIL_BYTES).text;
}
