import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, constants, openSync, readSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import { promisify } from "node:util";

/** The most that a pipe can be made to hold. */
const CAPACITY = 1024 * 1024;

export interface Pipe extends Disposable {
  /** Starts the writer with the pipe's other end. Call it once. */
  connect<Writer>(start: (fd: number) => Writer): Writer;
  /** Resolves when no writer is left, though macOS may not tell. Rejects if `consume` throws. */
  ended: Promise<void>;
  /** Consumes what is in the pipe now. */
  flush(): void;
}

/**
 * A real pipe, read into one buffer that `consume` must not keep. Node's own pipes to a child are sockets, on which
 * `> /dev/stderr` fails, and under a flood their chunks pile up until the garbage collector comes.
 */
export async function openPipe(mkfifo: string, consume: (bytes: Buffer) => void): Promise<Pipe> {
  const path = join(tmpdir(), `covey-${randomUUID()}`);
  await promisify(execFile)(mkfifo, ["-m", "600", path], { env: {} });
  using _name = { [Symbol.dispose]: () => rmSync(path) };
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const writeEnd = openSync(path, constants.O_WRONLY);
  const buffer = Buffer.allocUnsafeSlow(CAPACITY);

  function callback(length: number): boolean {
    try {
      consume(buffer.subarray(0, length));
    } catch (error) {
      socket.destroy(error as Error);
    }
    return true;
  }
  const options = { fd, writable: false, onread: { buffer, callback } };
  const socket = new Socket(options).resume();
  const ended = finished(socket, { writable: false });
  // Disposing it before its end is no fault.
  ended.catch(() => {});

  return {
    connect(start) {
      using _ours = { [Symbol.dispose]: () => closeSync(writeEnd) };
      return start(writeEnd);
    },
    ended,
    flush() {
      if (socket.errored) throw socket.errored;
      try {
        if (!socket.destroyed) consume(buffer.subarray(0, readSync(fd, buffer)));
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
      }
    },
    [Symbol.dispose]: () => void socket.destroy(),
  };
}
