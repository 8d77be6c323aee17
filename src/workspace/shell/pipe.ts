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

const BATCH = 8;

export interface Pipe extends Disposable {
  /** Starts the writer with the pipe's other end. Call it once. */
  connect<Writer>(start: (fd: number) => Writer): Writer;
  /** Resolves when no writer is left, though macOS may not tell. Rejects if `consume` throws. */
  ended: Promise<void>;
  /** Consumes what is in the pipe now. */
  flush(): void;
}

/** The descriptors of a pipe. */
type Ends = [read: number, write: number];

export interface Pipes extends Disposable {
  /** A pipe that is read into one buffer, which `consume` must not keep. */
  open(consume: (bytes: Buffer) => void): Promise<Pipe>;
}

/**
 * Real pipes. Node's own pipes to a child are sockets, on which `> /dev/stderr` fails, and under a flood their chunks
 * pile up until the garbage collector comes. Making one takes a process, so several are made at a time.
 */
export function createPipes(mkfifo: string): Pipes {
  const spare: Ends[] = [];
  let making: Promise<void> | undefined;

  async function make(): Promise<void> {
    const paths = Array.from({ length: BATCH }, () => join(tmpdir(), `covey-${randomUUID()}`));
    try {
      await promisify(execFile)(mkfifo, ["-m", "600", ...paths], { env: {} });
      for (const path of paths) {
        spare.push([openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), openSync(path, constants.O_WRONLY)]);
      }
    } finally {
      making = undefined;
      for (const path of paths) rmSync(path, { force: true });
    }
  }

  return {
    async open(consume) {
      for (;;) {
        const ends = spare.pop();
        if (ends) return readPipe(ends, consume);
        making ??= make();
        await making;
      }
    },
    [Symbol.dispose]() {
      for (const fd of spare.splice(0).flat()) closeSync(fd);
    },
  };
}

function readPipe([fd, writeEnd]: Ends, consume: (bytes: Buffer) => void): Pipe {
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
