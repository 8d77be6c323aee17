/** A session's journal as server-sent events: the past from any event on, and then the present. */
import { addAbortListener, once } from "node:events";
import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { MailEvent } from "../core/envelope.ts";
import type { SessionFolder } from "../journal/folder.ts";
import type { JournalReader } from "../journal/reader.ts";
import { dial } from "../session/control/client.ts";
import type { News } from "../session/control/protocol.ts";
import type { Message } from "./messages.ts";

const HEADS_A_MESSAGE = 4096;
const EVENTS_A_MESSAGE = 64;
const LOOK_MS = 500;

export interface Wanted {
  from: number;
  /** Its whole events and its streamed text, in place of everyone's heads. */
  agent?: string;
}

export function write(response: ServerResponse, message: Message): boolean {
  return response.write(`data: ${JSON.stringify(message)}\n\n`);
}

/** Goes on until the page hangs up, through any number of processes that open the session. */
export async function stream(response: ServerResponse, folder: SessionFolder, { from, agent }: Wanted): Promise<void> {
  const gone = new AbortController();
  const { signal } = gone;
  response.on("close", () => gone.abort());
  const catchUp = async (journal: JournalReader, until?: number) => {
    for (let page = pageOf(journal, from, until, agent); page; page = pageOf(journal, from, until, agent)) {
      from = page.events.at(-1)?.seq ?? from;
      if (!write(response, page)) await once(response, "drain", { signal });
    }
  };

  /** Passes on what the session's process tells, for as long as it listens. */
  const relay = async () => {
    const queue: News[] = [];
    let wake = () => {};
    using channel = await dial(folder, (news) => {
      // A page that is behind misses streamed text, and later gets all the events at once.
      if (response.writableNeedDrain) queue.splice(0, Infinity, { type: "committed", seq: Number.MAX_SAFE_INTEGER });
      else if (news.type === "committed" || news.agent === agent) queue.push(news);
      wake();
    }).catch(() => undefined);
    if (!channel) return;
    let isOver = false;
    const end = () => {
      isOver = true;
      wake();
    };
    using _watch = addAbortListener(signal, end);
    void channel.closed.then(end);
    // A session that ends meanwhile is noticed below.
    await channel.order({ type: "attend" }).catch(() => {});
    using journal = folder.read();
    await catchUp(journal);
    write(response, { type: "current", presence: "steerable" });
    while (!isOver) {
      const news = queue.shift();
      if (!news) await new Promise<void>((resolve) => (wake = resolve));
      else if (news.type === "delta") write(response, news);
      else await catchUp(journal, news.seq);
    }
  };

  for (;;) {
    await relay();
    signal.throwIfAborted();
    const [{ id }, isLive] = [folder.stamp(), folder.isLive()];
    {
      using journal = folder.read();
      await catchUp(journal);
    }
    write(response, { type: "current", presence: isLive ? "watched" : "closed" });
    // An open session can end or begin to listen with no write. A closed one is written as soon as it is opened.
    do await sleep(LOOK_MS, undefined, { signal });
    while (!isLive && folder.stamp().id === id);
  }
}

function pageOf(journal: JournalReader, from: number, until?: number, agent?: string) {
  if (agent === undefined) {
    const events = journal.headers({ from }).take(HEADS_A_MESSAGE).toArray();
    return events.length > 0 ? ({ type: "heads", events } satisfies Message) : undefined;
  }
  const events = journal.eventsOf(agent, { from, until }).take(EVENTS_A_MESSAGE).toArray();
  const delivered = events.flatMap((event) => (event.type === "delivered" ? event.mail : []));
  const mail = delivered.map((seq) => journal.event<MailEvent["type"]>(seq));
  return events.length > 0 ? ({ type: "events", events, mail } satisfies Message) : undefined;
}
