/** One session in the page: its events as they come, folded up to the present or to the replay slider. */

import { createContext, useContext, useEffect, useState } from "react";
import type { Commands } from "../../../client/commands.ts";
import { crashOf, type Event, type EventHeader, type EventType, isQuiet, messageOf } from "../../../client/state.ts";
import type { Presence } from "../../../client/watch.ts";
import { Moment } from "./moment.ts";
import { follow, request, useAnswer } from "./requests.ts";

const REDRAW_MS = 80;
const CLOCK_MS = 1000;

export interface SessionView {
  id: string;
  headers: EventHeader[];
  /** Changes in place. */
  moment: Moment;
  /** The time that the page shows. */
  now: number;
  /** Absent until the whole past has come. */
  presence?: Presence;
  problem?: string;
  isReplay: boolean;
  canSteer: boolean;
  /** Shows the session after this many events. With all of them, it follows the present again. */
  seek(count: number): void;
}

export const SessionContext = createContext<SessionView | undefined>(undefined);

export function useSession(): SessionView {
  const session = useContext(SessionContext);
  if (!session) throw new Error("No session is open.");
  return session;
}

export function useFollowedSession(id: string): SessionView {
  const [store] = useState(() => new Store(id));
  const [view, setView] = useState(() => store.view());
  useEffect(() => store.start(setView), [store]);
  return view;
}

/** Whole events by number, since the stream has only their headers. */
export function useEvents<Type extends EventType>(numbers: number[]): Map<number, Event<Type>> {
  const { id, problem } = useSession();
  const query = [...new Set(numbers)].map((seq) => `seq=${seq}`).join("&");
  // Nothing is asked while the connection is lost, so it is asked again afterwards.
  const { value = [] } = useAnswer<Event<Type>[]>(query && !problem ? `${id}/events?${query}` : undefined);
  return new Map(value.map((event) => [event.seq, event]));
}

/** `command` resolves with whether the session took the command. If not, `problem` says why. */
export function useCommands() {
  const { id } = useSession();
  const [problem, setProblem] = useState<string>();
  const command = async <Name extends keyof Commands>(type: Name, params: Commands[Name]["params"]) => {
    const refusal = await request(`${id}/commands`, Object.assign({ type }, params)).then(() => undefined, messageOf);
    setProblem(refusal);
    return refusal === undefined;
  };
  return { command, problem };
}

class Store {
  readonly #id: string;
  readonly #headers: EventHeader[] = [];
  #moment = new Moment();
  #hasCrashed = false;
  #cursor?: number;
  #presence?: Presence;
  #problem?: string;
  #show: (view: SessionView) => void = () => {};

  constructor(id: string) {
    this.#id = id;
  }

  start(show: (view: SessionView) => void): () => void {
    this.#show = show;
    let redraw: number | undefined;
    const draw = () => {
      redraw = undefined;
      show(this.view());
    };
    const clock = setInterval(() => this.#presence !== "closed" && !isQuiet(this.#moment.state) && draw(), CLOCK_MS);
    const stop = follow(this.#id, {}, (message) => {
      const [presence, problem] = [this.#presence, this.#problem];
      if (message.type === "headers") this.#headers.push(...message.events);
      if (message.type === "current") [this.#presence, this.#problem] = [message.presence, undefined];
      if (message.type === "refusal") this.#problem = message.message;
      if (message.type === "lost") this.#problem = "The connection to `covey ui` is lost. Trying again.";
      if (presence !== this.#presence || problem !== this.#problem) draw();
      else if (message.type === "headers" && presence) redraw ??= window.setTimeout(draw, REDRAW_MS);
      else if (message.type === "headers") this.#foldUpTo(this.#headers.length);
    });
    return () => {
      stop();
      clearInterval(clock);
      clearTimeout(redraw);
    };
  }

  view(): SessionView {
    const isReplay = this.#cursor !== undefined;
    this.#foldUpTo(this.#cursor ?? this.#headers.length);
    const moment = this.#moment;
    const { state } = moment;
    const isAtWork = !isReplay && !isQuiet(state) && !state.suspended;
    if (isAtWork && this.#presence === "closed") this.#assumeCrash();
    return {
      id: this.#id,
      headers: this.#headers,
      moment,
      presence: this.#presence,
      problem: this.#problem,
      isReplay,
      now: isAtWork && !state.suspended ? Math.max(Date.now(), moment.time) : moment.time,
      canSteer: this.#presence === "steerable" && !isReplay && !this.#problem,
      seek: (count) => {
        this.#cursor = count < this.#headers.length ? count : undefined;
        this.#show(this.view());
      },
    };
  }

  #foldUpTo(count: number): void {
    if (count < this.#moment.count || this.#hasCrashed) this.#moment = new Moment();
    this.#hasCrashed = false;
    for (const header of this.#headers.slice(this.#moment.count, count)) this.#moment.apply(header);
  }

  /** Shows the session as crashed, which the journal records only when it is resumed. */
  #assumeCrash(): void {
    const { state, time } = this.#moment;
    this.#moment.apply(crashOf(state, time));
    this.#moment.count--;
    this.#hasCrashed = true;
  }
}
