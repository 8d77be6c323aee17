/** The routes under `sessions/`. */
import type { IncomingMessage, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import type { Places } from "../config/places.ts";
import { homeOf } from "../config/places.ts";
import { messageOf, Refusal } from "../core/errors.ts";
import { SessionFolder } from "../journal/folder.ts";
import { dial } from "../session/control/client.ts";
import type { Command } from "../session/control/protocol.ts";
import { describeSession } from "../session/rows.ts";
import { sessionFolders } from "../session/stored.ts";
import type { Listing } from "./messages.ts";
import { stream, write } from "./stream.ts";

const LONGEST_COMMAND = 1 << 20;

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
      const folders = sessionFolders(places);
      const rows = folders.slice(0, countOf(query.get("limit"))).map(describeSession);
      return reply({ rows, total: folders.length } satisfies Listing);
    }
    case "GET events": {
      using journal = folderOf(id, places).read();
      return reply(query.getAll("seq").map((seq) => journal.event(countOf(seq))));
    }
    case "GET stream": {
      const wanted = { from: countOf(query.get("from")), agent: query.get("agent") ?? undefined };
      // A page can't read the answer to a stream that fails, so the cause goes in the stream.
      response.writeHead(200, { "content-type": "text/event-stream" });
      try {
        await stream(response, folderOf(id, places), wanted);
      } catch (error) {
        write(response, { type: "refusal", message: messageOf(error) });
      }
      return;
    }
    case "POST commands": {
      const command = await commandOf(request);
      using channel = await dial(folderOf(id, places));
      await channel.order(command);
      return reply({});
    }
    default:
      throw new Refusal("There is no such route.");
  }
}

/** By its whole id only: a name such as `last` could come to mean another session between two requests. */
function folderOf(id: string, places: Places): SessionFolder {
  const folder = new SessionFolder(homeOf(places), id);
  if (!folder.exists()) throw new Refusal(`There is no session "${id}".`);
  return folder;
}

function countOf(text: string | null): number {
  if (!/^\d{1,15}$/.test(text ?? "")) throw new Refusal(`${JSON.stringify(text)} is not a whole number.`);
  return Number(text);
}

/** The session checks what it says. */
async function commandOf(request: IncomingMessage): Promise<Command> {
  const length = Number(request.headers["content-length"]);
  if (!(length <= LONGEST_COMMAND)) throw new Refusal("A message can be 1 MB at most.");
  return (await json(request).catch(() => {
    throw new Refusal("A command must be JSON.");
  })) as Command;
}
