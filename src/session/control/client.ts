import { once } from "node:events";
import { createConnection } from "node:net";
import { Refusal } from "../../core/errors.ts";
import type { SessionFolder } from "../../journal/folder.ts";
import { type Answer, addressOf, type News, type Order, readLines, writeLine } from "./protocol.ts";

export interface Channel extends Disposable {
  /** Rejects with the session's refusal. */
  order(command: Order["command"]): Promise<void>;
  /** Resolves when either end has hung up. */
  closed: Promise<void>;
}

/** Connects to a session in another process. Refuses if none listens. */
export async function dial(folder: SessionFolder, hear: (news: News) => void = () => {}): Promise<Channel> {
  using address = addressOf(folder);
  const socket = createConnection(address.path);
  await once(socket, "connect").catch((cause) => {
    const why = folder.isLive()
      ? "is open in a program that takes no commands"
      : `is not running. \`covey resume ${folder.id}\` goes on with it`;
    throw new Refusal(`Session ${folder.id} ${why}.`, { cause });
  });
  const waiting = new Map<number, (refusal?: string) => void>();
  const closed = new Promise<void>((resolve) => socket.on("close", () => resolve()));
  const ended = `Session ${folder.id} ended before it answered.`;
  socket.on("close", () => {
    for (const settle of waiting.values()) settle(ended);
  });
  readLines<News | Answer>(socket, (line) =>
    line.type === "answer" ? waiting.get(line.id)?.(line.refusal) : hear(line),
  );
  let lastId = 0;
  return {
    closed,
    async order(command) {
      const id = ++lastId;
      writeLine(socket, { id, command });
      const refusal = socket.destroyed
        ? ended
        : await new Promise<string | undefined>((settle) => waiting.set(id, settle));
      waiting.delete(id);
      if (refusal !== undefined) throw new Refusal(refusal);
    },
    [Symbol.dispose]: () => void socket.destroy(),
  };
}
