import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";

/** Builds a commit of this repository on first use, and returns its folder. */
export function builtCommit(commit: string): string {
  const top = join(import.meta.dirname, "../..");
  const folder = join(top, "bench/.cache", commit);
  if (existsSync(join(folder, "dist/cli/main.js"))) return folder;
  mkdirSync(folder, { recursive: true });
  const input = execFileSync("git", ["archive", commit], { cwd: top, maxBuffer: Number.POSITIVE_INFINITY });
  execFileSync("tar", ["-x"], { cwd: folder, input });
  // The package's `prepare` script builds it.
  execFileSync("npm", ["ci", "--no-audit"], { cwd: folder, stdio: ["ignore", 2, 2] });
  return folder;
}
