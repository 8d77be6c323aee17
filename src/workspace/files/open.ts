import { hash } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, readSync, type Stats } from "node:fs";
import { messageOf, Refusal } from "../../core/errors.ts";
import type { Location } from "./locate.ts";

export interface OpenFile extends Disposable {
  fd: number;
  stats: Stats;
  /** The first bytes: all of them, unless the file is large. */
  head: Buffer;
  version: string;
}

const HEAD_BYTES = 2 ** 20;

/** Opens a regular file, or refuses with the reason. Never blocks, not even on a FIFO. */
export function openFile(file: Location): OpenFile {
  let fd: number;
  try {
    fd = openSync(file.onDisk, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  } catch (error) {
    throw explain(file, error);
  }
  try {
    const stats = fstatSync(fd);
    if (stats.isDirectory()) throw new Refusal(`${file.shown} is a folder. List it with find.`);
    if (!stats.isFile()) throw new Refusal(`${file.shown} is a pipe or a device, not a regular file.`);
    // Files under /proc claim to be empty.
    const head = bytesAt(fd, 0, Math.min(stats.size || HEAD_BYTES, HEAD_BYTES));
    return { fd, stats, head, version: versionOf(head, stats), [Symbol.dispose]: () => closeSync(fd) };
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}

export function bytesAt(fd: number, position: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, readSync(fd, buffer, 0, length, position));
}

/**
 * A hash of the content, so that touching a file doesn't change its version. For a large file, its metadata is used
 * instead.
 */
export function versionOf(content: Buffer, { size, mtimeMs, ino }: Stats): string {
  return size > HEAD_BYTES ? `${size}-${mtimeMs}-${ino}` : hash("sha1", content, "base64url");
}

/** Turns an error of the file system into advice. */
export function explain({ shown }: Location, error: unknown): Refusal {
  switch ((error as NodeJS.ErrnoException).code) {
    case "ENOENT":
      return new Refusal(`${shown} doesn't exist. Look for it with find; paths are relative to the workspace.`);
    case "ENOTDIR":
    case "EEXIST":
      return new Refusal(`${shown} can't exist: a part of its path is a file, not a folder.`);
    case "EACCES":
    case "EPERM":
      return new Refusal(`The operating system denies this access to ${shown}.`);
    case "ENXIO":
      return new Refusal(`${shown} is a socket or a device, not a regular file.`);
    default:
      return new Refusal(`${shown}: ${messageOf(error)}`);
  }
}
