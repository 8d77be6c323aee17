import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { digest, entryAt, onDisk, within } from "./paths.ts";
import type { Checkout } from "./snapshot.ts";

const DEPENDENCIES = /(^|\/)(node_modules|bower_components|\.venv|venv|vendor|Pods|\.yarn|\.pnp\.[\w.]+)(\/|$)/;
const CACHES =
  /(^|\/)(__pycache__|\.\w*_?cache|\.turbo|\.nyc_output|coverage|\.DS_Store|[^/]*\.(pyc|tsbuildinfo))(\/|$)/;

/** Which of a checkout's ignored entries a new worktree gets. */
export async function selectCarried({ git, index }: Checkout, ignored: string[]): Promise<string[]> {
  const dependencies = ignored.filter((path) => DEPENDENCIES.test(path));
  const list = join(git.cwd, ".worktreeinclude");
  if (!existsSync(list)) return dependencies;
  const matches = await git.withIndex(index).list(["ls-files", "-z", "-o", "-i", `--exclude-from=${list}`]);
  const rest = new Set(ignored).difference(new Set(dependencies));
  return [...dependencies, ...matches.filter((path) => within(path, rest)).map((path) => path.replace(/\/$/, ""))];
}

export interface Inventory {
  files: number;
  bytes: number;
  /** Changes when any file does. */
  fingerprint: string;
  /** One of the files. */
  sample?: Buffer;
}

export async function inventory(top: string, paths: string[], skip = CACHES): Promise<Inventory> {
  const found: Inventory = { files: 0, bytes: 0, fingerprint: "" };
  const lines: string[] = [];
  const queue = new Set(paths);
  for (const path of queue) {
    const file = onDisk(top, path);
    const entry = entryAt(file);
    if (entry?.isDirectory()) {
      for (const name of readdirSync(file, "latin1")) if (!skip.test(name)) queue.add(`${path}/${name}`);
    } else if (entry) {
      found.bytes += entry.size;
      if (entry.isFile()) found.files++;
      if (entry.isFile() && entry.size > 0) found.sample ??= file;
      // Synchronous calls are the cheapest, but other agents must get a turn.
      if (lines.push(`${path} ${entry.size} ${entry.mtimeMs}`) % 500 === 0) await setImmediate();
    }
  }
  return { ...found, fingerprint: digest(lines.sort().join("\n")) };
}

/** A fingerprint of the files that no commit holds and no tool would make again. */
export async function irreplaceable(top: string, paths: string[]): Promise<string> {
  const precious = paths.filter((path) => !DEPENDENCIES.test(path) && !CACHES.test(path));
  return (await inventory(top, precious)).fingerprint;
}
