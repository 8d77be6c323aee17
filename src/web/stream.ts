/** A session's journal as server-sent events: the past from any event on, and then the present. */
import { once } from "node:events";
import type { ServerResponse } from "node:http";
import type { MailEvent } from "../core/envelope.ts";
import type { SessionFolder } from "../journal/folder.ts";
import type { JournalReader } from "../journal/reader.ts";
import type { News } from "../session/control.ts";
import { dial } from "../session/control-client.ts";
import type { Message } from "./messages.ts";

const HEADS_A_MESSAGE = 4096;
const EVENTS_A_MESSAGE = 64;

export interface Wanted {
  from: number;
  /** Its whole events and its streamed text, in place of everyone's heads. */
  agent?: string;
}

export function write(response: ServerResponse, message: Message): boolean {
  return response.write(`data: ${JSON.stringify(message)}\n\n`);
}

export async function stream(response: ServerResponse, folder: SessionFolder, { from, agent }: Wanted): Promise<void> {
  using journal = folder.read();
  const queue: News[] = [];
  let wake = () => {};
  let isOver = false;
  const end = () => {
    isOver = true;
    wake();
  };
  using channel = await dial(folder, (news) => {
    // A page that is behind misses streamed text, and later gets all the events at once.
    if (response.writableNeedDrain) queue.splice(0, Infinity, { type: "committed", seq: Number.MAX_SAFE_INTEGER });
    else if (news.type === "committed" || news.agent === agent) queue.push(news);
    wake();
  }).catch(() => undefined);
  const gone = new AbortController();
  response.on("close", () => gone.abort()).on("close", end);

  const catchUp = async (until?: number) => {
    for (let page = pageOf(journal, from, until, agent); page; page = pageOf(journal, from, until, agent)) {
      from = page.events.at(-1)?.seq ?? from;
      if (!write(response, page)) await once(response, "drain", { signal: gone.signal });
    }
  };
  if (channel) {
    void channel.closed.then(end);
    await catchUp();
    write(response, { type: "current", presence: "steerable" });
    while (!isOver && !response.destroyed) {
      const news = queue.shift();
      if (!news) await new Promise<void>((resolve) => (wake = resolve));
      else if (news.type === "delta") write(response, news);
      else await catchUp(news.seq);
    }
  }
  if (response.destroyed) return;
  const presence = !channel && folder.isLive() ? "watched" : "closed";
  await catchUp();
  write(response, { type: "current", presence });
}

function pageOf(journal: JournalReader, from: number, until?: number, agent?: string) {
  if (agent === undefined) {
    const events = journal.heads({ from }).take(HEADS_A_MESSAGE).toArray();
    return events.length > 0 ? ({ type: "heads", events } satisfies Message) : undefined;
  }
  const events = journal.eventsOf(agent, { from, until }).take(EVENTS_A_MESSAGE).toArray();
  const delivered = events.flatMap((event) => (event.type === "delivered" ? event.mail : []));
  const mail = delivered.map((seq) => journal.event<MailEvent["type"]>(seq));
  return events.length > 0 ? ({ type: "events", events, mail } satisfies Message) : undefined;
}
