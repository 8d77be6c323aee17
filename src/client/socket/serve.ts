/** The session's end of a connection. */
import type { Socket } from "node:net";
import { createJSONRPCErrorResponse, createJSONRPCSuccessResponse, JSONRPCErrorCode } from "json-rpc-2.0";
import { messageOf, Refusal } from "../../core/errors.ts";
import type { Notice } from "../../journal/cursor.ts";
import type { Session } from "../../session/api/session.ts";
import { runCommand } from "../commands.ts";
import { openPeer, REFUSED } from "./peer.ts";

/** A client that is further behind misses streamed text, and hears of the latest commit once it has caught up. */
const BACKLOG_BYTES = 1 << 20;
/** How long a hang-up waits for the answers to commands under way, and for the client to read them. */
const CLOSE_TIMEOUT_MS = 500;

/** Returns the function that hangs up. */
export function serve(session: Session, socket: Socket, registerApprover: (socket: Socket) => void): () => void {
  const { peer, handling } = openPeer(socket, () => socket.destroy());
  peer.addMethod("subscribe", () => sendNotices(session, socket, (notice) => peer.notify("notice", notice)));
  peer.addMethod("registerApprover", () => registerApprover(socket));
  peer.server.handleMethodNotFound = async ({ id = null, method, params }) =>
    createJSONRPCSuccessResponse(id, await runCommand(session, method, params));
  peer.server.mapErrorToJSONRPCErrorResponse = (id, error) =>
    createJSONRPCErrorResponse(
      id,
      error instanceof Refusal ? REFUSED : JSONRPCErrorCode.InternalError,
      messageOf(error),
    );
  return () => {
    void Promise.all(handling).then(() => socket.destroySoon());
    setTimeout(() => socket.destroy(), CLOSE_TIMEOUT_MS).unref();
  };
}

function sendNotices(session: Session, socket: Socket, send: (notice: Notice) => void): void {
  let unsent: number | undefined = session.state.seq;
  const isBehind = () => socket.writableLength > BACKLOG_BYTES;
  const sendCommit = () => {
    if (unsent === undefined || isBehind()) return;
    send({ type: "committed", seq: unsent });
    unsent = undefined;
  };
  const subscription = session.subscribe((event) => {
    if (event.type === "delta") {
      if (!isBehind()) send(event);
      return;
    }
    // One notice covers a whole commit.
    if (unsent === undefined) queueMicrotask(sendCommit);
    unsent = event.seq;
  });
  socket.on("drain", sendCommit).on("close", () => subscription[Symbol.dispose]());
  sendCommit();
}
