/** Node passes on most of the file descriptors that it inherited, and each would be a way out of the sandbox. */
import { readdirSync, readFileSync } from "node:fs";
import type { Environment } from "../../../core/shell.ts";
import { type Argv, findBash, LATE_INPUT } from "../process.ts";

const TABLE = "/proc/self/fdinfo";
const O_CLOEXEC = 0o2000000;

let inherited: string[] | undefined;

/** Closes them before the program starts. `sh` can't name a descriptor above 9, and with `-p` bash runs no start-up file. */
export function closingInherited(env: Environment, argv: Argv): Argv {
  inherited ??= readdirSync(TABLE).filter((fd) => Number(fd) > LATE_INPUT && survivesExec(fd));
  if (inherited.length === 0) return argv;
  return [findBash(env), "-pc", `exec ${inherited.map((fd) => `${fd}<&-`).join(" ")}; exec "$@"`, "covey", ...argv];
}

function survivesExec(fd: string): boolean {
  try {
    const [, flags = ""] = /^flags:\s*(\d+)/m.exec(readFileSync(`${TABLE}/${fd}`, "latin1")) ?? [];
    return !(Number.parseInt(flags, 8) & O_CLOEXEC);
  } catch {
    // It has been closed since it was listed.
    return false;
  }
}
