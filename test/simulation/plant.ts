/** Shows that the simulation can fail: bugs go into a scratch copy of the source, and the copy is simulated. */
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { cpSync, mkdtempDisposableSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";

const REPOSITORY = join(import.meta.dirname, "../..");

export const BUGS = {
  "a double delivery": {
    // What a wait collects stays in the mailbox too.
    file: "src/core/fold.ts",
    from: "for (const seq of event.mail) removeFromGroup(",
    to: "for (const seq of event.call ? [] : event.mail) removeFromGroup(",
    breaks: "Nothing is lost or doubled",
  },
  "a missed reservation": {
    // A request is checked against the budget, and holds nothing of it.
    file: "src/tree/budget.ts",
    from: "this.#held.set(key, ",
    to: "void (key, ",
    breaks: "Nothing runs away",
  },
  "a write that runs again after a crash": {
    file: "src/agent/calls.ts",
    from: "if (isRepeat && ",
    to: "if (false && ",
    breaks: "took effect twice",
  },
};

/** What the simulation says about the first seed that fails, or that none did. */
export async function hunt({ file, from, to }, main = "test/simulation/main.ts") {
  using copy = mkdtempDisposableSync(join(tmpdir(), "covey-plant-"));
  for (const part of ["src", "test/simulation", "test/merging", "package.json"]) {
    cpSync(join(REPOSITORY, part), join(copy.path, part), { recursive: true });
  }
  symlinkSync(join(REPOSITORY, "node_modules"), join(copy.path, "node_modules"));
  const source = readFileSync(join(copy.path, file), "utf8");
  assert(source.includes(from), `${file} no longer has "${from}". Plant the bug another way.`);
  writeFileSync(join(copy.path, file), source.replace(from, to));

  const args = [main, "--seeds", "500", "--bail"];
  const env = { PATH: process.env.PATH, TMPDIR: copy.path };
  const child = spawn(process.execPath, args, { cwd: copy.path, env, stdio: ["ignore", "pipe", "inherit"] });
  return /^Seed .*/m.exec(await text(child.stdout))?.[0] ?? "No seed failed.";
}
