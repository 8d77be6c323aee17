/** The routes under `sessions/`. */
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { listSessions } from "../client/list.ts";
import { messageOf, Refusal } from "../client/state.ts";
import { type Places, readEvents, sendCommand, type Update, watch } from "../client/watch.ts";
import type { SessionRow } from "../display/session.ts";

const LONGEST_COMMAND = 1 << 20;

export interface Listing {
  rows: SessionRow[];
  total: number;
}

/** One server-sent event. A page can't read the answer to a stream that fails, so the cause goes in the stream. */
export type Message = Update | { type: "refusal"; message: string };

interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  places: Places;
  path: string[];
  query: URLSearchParams;
}

export async function answer({ request, response, places, path: [id = "", part], query }: Exchange): Promise<void> {
  const reply = (value: unknown) => {
    const text = JSON.stringify(value);
    response.writeHead(200, { "content-type": "application/json" }).write(text);
  };
  switch (`${request.method} ${part ?? id}`) {
    case "GET ": {
      const { rows, total } = listSessions(places);
      return reply({ rows: [...rows.take(countOf(query.get("limit")))], total } satisfies Listing);
    }
    case "GET events":
      return reply(readEvents(id, query.getAll("seq").map(countOf), places));
    case "GET stream": {
      const options = { ...places, from: countOf(query.get("from")), agent: query.get("agent") ?? undefined };
      return await stream(response, (signal) => watch(id, { ...options, signal }));
    }
    case "POST commands": {
      const { type, ...params } = await bodyOf(request);
      return reply((await sendCommand(id, String(type), params, places)) ?? {});
    }
    default:
      throw new Refusal("There is no such route.");
  }
}

/** Goes on until the page hangs up. */
async function stream(response: ServerResponse, updates: (signal: AbortSignal) => AsyncIterable<Update>) {
  const gone = new AbortController();
  const { signal } = gone;
  const write = (message: Message) => response.write(`data: ${JSON.stringify(message)}\n\n`);
  response.on("close", () => gone.abort()).writeHead(200, { "content-type": "text/event-stream" });
  try {
    for await (const update of updates(signal)) if (!write(update)) await once(response, "drain", { signal });
  } catch (error) {
    write({ type: "refusal", message: messageOf(error) });
  }
}

function countOf(text: string | null): number {
  if (!/^\d{1,15}$/.test(text ?? "")) throw new Refusal(`${JSON.stringify(text)} is not a whole number.`);
  return Number(text);
}

async function bodyOf(request: IncomingMessage): Promise<Record<string, unknown>> {
  const length = Number(request.headers["content-length"]);
  if (!(length <= LONGEST_COMMAND)) throw new Refusal("A message can be 1 MB at most.");
  return await json(request).then(Object, () => {
    throw new Refusal("A command must be JSON.");
  });
}
