import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname } from "node:path";
import type { FileRules } from "./jail.ts";

type Kind = "hidden" | "read" | "write";

/** Bubblewrap's arguments for the rules. Only what exists is mounted on, so nothing appears in a workspace. */
export function mountArguments(rules: FileRules): string[] {
  const mounts = new Map<string, Kind>();
  const kindAt = (path: string): Kind => mounts.get(path) ?? (path === "/" ? "read" : kindAt(dirname(path)));

  for (const path of existing(rules.hidden)) mounts.set(path, "hidden");
  for (const path of existing(rules.writable)) mounts.set(path, "write");
  for (const path of existing(rules.readable)) if (kindAt(path) === "hidden") mounts.set(path, "read");
  for (const path of existing(rules.protected).sort()) {
    if (kindAt(path) !== "write") continue;
    mounts.set(path, "read");
    // A mount can't be moved aside with the protected path in it.
    for (let above = dirname(path); !mounts.has(above) && kindAt(above) === "write"; above = dirname(above)) {
      mounts.set(above, "write");
    }
  }

  const outerFirst = [...mounts].sort(([a], [b]) => a.length - b.length);
  const emptied = outerFirst.filter(([path, kind]) => kind === "hidden" && isFolder(path));
  return [
    ...["--ro-bind", "/", "/", "--dev", "/dev"],
    ...outerFirst.flatMap(([path, kind]) => mount(path, kind)),
    ...emptied.flatMap(([path]) => ["--remount-ro", path]),
    ...["--proc", "/proc"],
  ];
}

function mount(path: string, kind: Kind): string[] {
  switch (kind) {
    case "write":
      return ["--bind", path, path];
    case "read":
      return ["--ro-bind-try", path, path];
    case "hidden":
      return isFolder(path) ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path];
  }
}

function existing(paths: string[]): string[] {
  return [...new Set(paths)].filter((path) => existsSync(path)).map((path) => realpathSync.native(path));
}

function isFolder(path: string): boolean {
  return statSync(path).isDirectory();
}
