import { rmSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { messageOf, Refusal } from "../../core/errors.ts";
import type { Session } from "../api/session.ts";
import { addressOf, type Command, type Order, readLines, socketOf, writeLine } from "./protocol.ts";

/** A reader that is further behind misses streamed text, and is woken once it has caught up. */
const BACKLOG_BYTES = 1 << 20;
const PARTING_MS = 500;
/** A page that is reloaded or out of sight hangs up, and its questions should still be there afterwards. */
const ABSENCE_MS = 60_000;

/** Lets the user's other processes steer the session. Dispose of it after the session has closed. */
export function listen(session: Session): AsyncDisposable;
/** @internal */
export function listen(session: Session, absenceMs: number): AsyncDisposable;
export function listen(session: Session, absenceMs = ABSENCE_MS): AsyncDisposable {
  const sockets = new Set<Socket>();
  const duties = new Set<Promise<void>>();
  const warn = (error: unknown) => process.emitWarning(`Other terminals can't reach the session: ${messageOf(error)}`);
  const absences = new Set<NodeJS.Timeout>();
  const attend = async (socket: Socket) => {
    const attendance = session.registerApprover();
    socket.on("close", () => server.listening && absences.add(setTimeout(attendance[Symbol.dispose], absenceMs)));
  };
  const server: Server = createServer((socket) => {
    sockets.add(socket.on("close", () => sockets.delete(socket)));
    broadcast(session, socket);
    readLines<Order>(socket, ({ id, command }) => {
      const duty: Promise<void> = (command?.type === "attend" ? attend(socket) : obey(session, command))
        .then(() => undefined, messageOf)
        .then((refusal) => writeLine(socket, { type: "answer", id, refusal }))
        .finally(() => duties.delete(duty));
      duties.add(duty);
    });
  });
  try {
    // This process has the session's lock, so any socket there was left by a crash.
    rmSync(socketOf(session.folder), { force: true });
    using address = addressOf(session.folder);
    server.on("error", warn).listen({ path: address.path, exclusive: true }).unref();
  } catch (error) {
    warn(error);
  }
  return {
    async [Symbol.asyncDispose]() {
      if (!server.listening) return;
      const closed = new Promise((resolve) => server.close(resolve));
      rmSync(socketOf(session.folder), { force: true });
      absences.forEach(clearTimeout);
      await Promise.all(duties);
      for (const socket of sockets) socket.setTimeout(PARTING_MS, () => socket.destroy()).destroySoon();
      await closed;
    },
  };
}

export async function obey(session: Session, command: Command): Promise<void> {
  switch (command.type) {
    case "followUp":
      return await session.agent(command.path).followUp(command.text);
    case "interrupt":
      return await session.agent(command.path).interrupt();
    case "stop":
      return await (command.path === undefined ? session : session.agent(command.path)).stop();
    case "decide":
      return session.decide(command.id, command.decision);
    case "background":
      return session.background();
    default:
      throw new Refusal(`The session knows no command ${JSON.stringify(command satisfies never)}.`);
  }
}

function broadcast(session: Session, socket: Socket): void {
  let committed = session.state.seq;
  let isDue = false;
  const isBehind = () => socket.writableLength > BACKLOG_BYTES;
  const wake = () => {
    if (!isDue || isBehind()) return;
    isDue = false;
    writeLine(socket, { type: "committed", seq: committed });
  };
  const subscription = session.subscribe((event) => {
    if (event.type === "delta") {
      if (!isBehind()) writeLine(socket, event);
      return;
    }
    // One wake-up covers a whole commit.
    if (!isDue) queueMicrotask(wake);
    isDue = true;
    committed = event.seq;
  });
  socket.on("drain", wake).on("close", () => subscription[Symbol.dispose]());
  writeLine(socket, { type: "committed", seq: committed });
}
