/** A client's end of a connection. */
import { once } from "node:events";
import { createConnection } from "node:net";
import { Readable } from "node:stream";
import { JSONRPCErrorCode } from "json-rpc-2.0";
import { Refusal } from "../../core/errors.ts";
import type { Notice } from "../../journal/cursor.ts";
import type { SessionFolder } from "../../journal/folder.ts";
import { addressOf } from "./address.ts";
import { openPeer } from "./peer.ts";

export interface Connection extends Disposable {
  request(method: string, params?: unknown): Promise<unknown>;
  /** They end when either end hangs up. While they aren't read, neither are answers, and the session holds back. */
  subscribe(): Promise<AsyncIterable<Notice>>;
  registerApprover(): Promise<void>;
}

/** Connects to a session in another process. Refuses if none listens. */
export async function dial(folder: SessionFolder): Promise<Connection> {
  using address = addressOf(folder);
  const socket = createConnection(address.path);
  await once(socket, "connect").catch((cause) => {
    const why = folder.isLive()
      ? "is open in a program that takes no commands"
      : `is not running. \`covey resume ${folder.id}\` goes on with it`;
    throw new Refusal(`Session ${folder.id} ${why}.`, { cause });
  });
  let whyClosed = `Session ${folder.id} ended before it answered.`;
  // Version 0.1.0 begins with a line that isn't JSON-RPC.
  const { peer } = openPeer(socket, () => {
    whyClosed = `Session ${folder.id} is open in another version of Covey. Use that version, or close it there first.`;
    socket.destroy();
  });
  const notices = new Readable({ objectMode: true, read: () => socket.resume() });
  peer.addMethod("notice", (notice) => void (notices.push(notice) || socket.pause()));
  // An error is followed by `close`.
  socket.on("error", () => {});
  socket.on("close", () => {
    peer.rejectAllPendingRequests(whyClosed);
    notices.push(null);
  });
  const request = async (method: string, params?: unknown) => {
    if (socket.destroyed) throw new Refusal(whyClosed);
    const result = await peer.request(method, params).then(undefined, ({ code, message }) => {
      throw code === JSONRPCErrorCode.InternalError ? new Error(message) : new Refusal(message);
    });
    // JSON has no undefined.
    return result ?? undefined;
  };
  return {
    request,
    subscribe: () => request("subscribe").then(() => notices),
    registerApprover: () => request("registerApprover"),
    [Symbol.dispose]: () => void socket.destroy(),
  };
}
