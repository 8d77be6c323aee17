/**
 * The protocol is JSON-RPC 2.0, one message a line. A client calls the commands, `subscribe` and `registerApprover`, and
 * the session sends `notice`. Events never cross the socket: a client reads them from the journal.
 */
import type { Socket } from "node:net";
import { JSONRPCClient, JSONRPCServer, JSONRPCServerAndClient } from "json-rpc-2.0";
import { lineSplitter } from "../../core/lines.ts";

/** The error code of a `Refusal`. */
export const REFUSED = 1;

/** Errors go to the other end, and the library would also print them over the terminal UI. */
const SILENT = { errorListener() {} };

/** One end of a connection. A line that isn't JSON-RPC calls `onInvalid`. `handling` has the calls not yet answered. */
export function openPeer(socket: Socket, onInvalid: () => void) {
  const send = (message: unknown) => void (socket.writable && socket.write(`${JSON.stringify(message)}\n`));
  const peer = new JSONRPCServerAndClient(new JSONRPCServer(SILENT), new JSONRPCClient(send), SILENT);
  const handling = new Set<Promise<unknown>>();
  const receive = async (line: string) => await peer.receiveAndSend(JSON.parse(line));
  const split = lineSplitter();
  socket.setEncoding("utf8").on("data", (chunk: string) => {
    for (const line of split(chunk)) {
      const call: Promise<unknown> = receive(line)
        .catch(onInvalid)
        .finally(() => handling.delete(call));
      handling.add(call);
    }
  });
  return { peer, handling };
}
