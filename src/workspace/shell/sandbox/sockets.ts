import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { statsOf } from "../../files/entries.ts";

/**
 * The names that the machine's Unix sockets were bound to, of which some may be relative. The kernel lists them by
 * network, so the session's own aren't among them.
 */
export function machineSockets(): string[] {
  if (process.platform !== "linux") return [];
  const names = readFileSync("/proc/net/unix", "utf8").matchAll(/^[\da-f]+:(?: +\w+){6} ([^@].*)$/gm);
  return [...new Set([...names].map(([, name = ""]) => name))];
}

/** The paths in a program's output that are Unix sockets on this machine. */
export function socketsNamedIn(output: string): string[] {
  const paths = new Set(output.match(/(?:\/[\w.@+-]*[\w@+-])+/g));
  return [...paths].filter((path) => statsOf(path)?.isSocket());
}

/** The sockets that sandboxed commands have made in a workspace, so that later ones may use or remove them. */
export class OwnSockets {
  /** A socket that is bound again has a new time. */
  readonly #times = new Map<string, number | undefined>();

  /** Records the sockets that appeared while a command ran, except any that the user's own programs have bound. */
  claim(paths: string[]): void {
    const foreign = new Set(paths.length > 0 ? machineSockets().map((name) => basename(name)) : []);
    for (const path of paths) if (!foreign.has(basename(path))) this.#times.set(path, statsOf(path)?.mtimeMs);
  }

  has(path: string): boolean {
    return this.#times.has(path) && this.#times.get(path) === statsOf(path)?.mtimeMs;
  }
}
