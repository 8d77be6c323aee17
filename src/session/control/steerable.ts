/** What a UI needs of a session, the same whether it runs in this process or in another. */
import { EventEmitter } from "node:events";
import type { Places } from "../../config/places.ts";
import type { Decision, Delta, Event, EventSource } from "../../core/events.ts";
import { fold } from "../../core/fold.ts";
import type { State } from "../../core/state.ts";
import type { Session } from "../api/session.ts";
import { readSession } from "../stored.ts";
import { dial } from "./client.ts";
import type { Command } from "./protocol.ts";
import { obey } from "./server.ts";

/** Each rejects with a `Refusal` where the session refuses. An agent is named by its path or id. */
interface Controls {
  /** Steers its turn, or sets it to work if it is idle. For the root, this is a prompt. */
  followUp(path: string, text: string): Promise<void>;
  interrupt(path: string): Promise<void>;
  /** An agent and all below it, or everything. */
  stop(path?: string): Promise<void>;
  decide(id: string, decision: Decision): Promise<void>;
  /** Moves all foreground work to the background. */
  background(): Promise<void>;
}

export interface Steerable extends Controls {
  readonly id: string;
  /** Changes in place, and has each event before listeners hear of it. */
  readonly state: Readonly<State>;
  /** Reads a page at a time. See `readTranscript`. */
  readonly journal: EventSource;
  subscribe(listener: (event: Event | Delta) => void): Disposable;
}

export interface AttachedSession extends Steerable, Disposable {
  /** Resolves when the session's process has let go of it, after listeners have heard its last event. */
  readonly closed: Promise<void>;
  /** From now on, a run that has no terminal lets its approvals wait for this end. */
  attend(): Promise<void>;
}

export function steer(session: Session): Steerable {
  const { id, state, journal } = session;
  const subscribe = session.subscribe.bind(session);
  return { id, state, journal, subscribe, ...controlsOf((command) => obey(session, command)) };
}

/** By its id, the start of that, or `last`. Refuses if the session isn't running. */
export async function connect(name: string, places?: Places): Promise<AttachedSession> {
  const stored = readSession(name, places);
  const { id, state, journal, folder } = stored;
  const feed = new EventEmitter<{ news: [Event | Delta] }>().setMaxListeners(0);
  let isOpen = true;
  const catchUp = (until?: number) => {
    if (!isOpen) return;
    for (const event of journal.events({ from: state.seq, until })) {
      fold(state, event);
      feed.emit("news", event);
    }
  };
  const channel = await dial(folder, (news) => {
    if (news.type === "delta") feed.emit("news", news);
    else catchUp(news.seq);
  }).catch((error) => {
    stored[Symbol.dispose]();
    throw error;
  });
  return {
    id,
    state,
    journal,
    closed: channel.closed.then(() => catchUp()),
    ...controlsOf(channel.order),
    attend: () => channel.order({ type: "attend" }),
    subscribe(listener) {
      feed.on("news", listener);
      return { [Symbol.dispose]: () => void feed.off("news", listener) };
    },
    [Symbol.dispose]() {
      isOpen = false;
      channel[Symbol.dispose]();
      stored[Symbol.dispose]();
    },
  };
}

function controlsOf(order: (command: Command) => Promise<void>): Controls {
  return {
    followUp: (path, text) => order({ type: "followUp", path, text }),
    interrupt: (path) => order({ type: "interrupt", path }),
    stop: (path) => order({ type: "stop", path }),
    decide: (id, decision) => order({ type: "decide", id, decision }),
    background: () => order({ type: "background" }),
  };
}
