import { rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { messageOf } from "../core/errors.ts";
import type { Session } from "../session/api/session.ts";
import { addressOf, socketOf } from "./socket/address.ts";

/** A page that is reloaded or out of sight hangs up, and its questions should still be there afterwards. */
const ABSENCE_MS = 60_000;

/** Lets the user's other processes steer the session. Dispose of it after the session has closed. */
export function listen(session: Session): AsyncDisposable;
/** @internal */
export function listen(session: Session, absenceMs: number): AsyncDisposable;
export function listen(session: Session, absenceMs = ABSENCE_MS): AsyncDisposable {
  const hangUps = new Set<Promise<() => void>>();
  const absences = new Set<NodeJS.Timeout>();
  const warn = (error: unknown) => process.emitWarning(`Other terminals can't reach the session: ${messageOf(error)}`);
  const registerApprover = (socket: Socket) => {
    const approver = session.registerApprover();
    socket.on("close", () => server.listening && absences.add(setTimeout(approver[Symbol.dispose], absenceMs)));
  };
  const server = createServer((socket) => {
    // Most runs get no connection, so the protocol loads with the first.
    const hangUp = import("./socket/serve.ts").then(({ serve }) => serve(session, socket, registerApprover));
    hangUps.add(hangUp);
    socket.on("error", () => {}).on("close", () => hangUps.delete(hangUp));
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
      for (const hangUp of hangUps) (await hangUp)();
      await closed;
    },
  };
}
