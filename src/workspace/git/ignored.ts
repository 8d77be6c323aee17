import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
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

export function inventory(top: string, paths: string[], skip = CACHES): Inventory {
  const found: Inventory = { files: 0, bytes: 0, fingerprint: "" };
  const lines: string[] = [];
  const visit = (path: string) => {
    const file = onDisk(top, path);
    const entry = entryAt(file);
    if (entry?.isDirectory()) {
      for (const name of readdirSync(file, "latin1")) if (!skip.test(name)) visit(`${path}/${name}`);
    } else if (entry) {
      lines.push(`${path} ${entry.size} ${entry.mtimeMs}`);
      found.bytes += entry.size;
      if (entry.isFile()) found.files++;
      if (entry.isFile() && entry.size > 0) found.sample ??= file;
    }
  };
  for (const path of new Set(paths)) visit(path);
  return { ...found, fingerprint: digest(lines.sort().join("\n")) };
}

/** A fingerprint of the files that no commit holds and no tool would make again. */
export function irreplaceable(top: string, paths: string[]): string {
  const precious = paths.filter((path) => !DEPENDENCIES.test(path) && !CACHES.test(path));
  return inventory(top, precious).fingerprint;
}
