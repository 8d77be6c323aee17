/**
 * The user's filters get files that agents wrote, by attributes that agents wrote, and may name a script that agents
 * can change. So they run in the sandbox, with no network and nothing writable.
 */
import { messageOf } from "../../core/errors.ts";
import type { Environment } from "../../core/shell.ts";
import { shellQuoted } from "../shell/process.ts";

/** What a session allows the filters. By default they can read everything. */
export interface FilterBounds {
  /** Paths that they can't read. Asked only if there is a filter. */
  hidden?(): Promise<string[]>;
  /** True if agents may run anything anyway, so that filters need no sandbox. */
  unconfined?(): boolean;
}

/**
 * Git LFS and git-annex run outside the sandbox: they must write to the repository, and run nothing that a checkout's
 * files name.
 */
const STORES_FILES = /^git[- ](lfs|annex) [\w %-]+$/;
/** A checkout's `.lfsconfig` can name any server. What the parent hasn't downloaded stays a pointer. */
const NO_DOWNLOADS = ["lfs.url=file:///dev/null", "lfs.skipDownloadErrors=true"];
const ADVICE =
  "Covey runs git filters in the sandbox, with no network and no writes. Outside it, they need --permissions full.";

/** Settings that replace the configured `commands`, by key. Each starts in `top`, as it does for the user. */
export async function filterSettings(
  commands: Map<string, string>,
  top: string,
  env: Environment,
  bounds: FilterBounds,
): Promise<string[]> {
  const scripts = [...commands].filter(([, command]) => command && !STORES_FILES.test(command));
  const start = `unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE; PATH=${shellQuoted(env.PATH ?? "")}; cd ${shellQuoted(top)} || exit`;
  const setting = (key: string, line: string) =>
    key.endsWith(".process") ? `${key}=${line}` : `${key}=export COVEY_FILE=%f; ${line.replaceAll("%", "%%")}`;
  // Git would put a file's name in quotes of its own, which mustn't end up inside others.
  const lineOf = (command: string) =>
    `${start}; ${command.replace(/%[f%]/g, (code) => (code === "%f" ? '"$COVEY_FILE"' : "%"))}`;
  if (bounds.unconfined?.()) return scripts.map(([key, command]) => setting(key, lineOf(command)));
  if (scripts.length === 0) return NO_DOWNLOADS;

  const confine = await sandboxWrapper(env, (await bounds.hidden?.()) ?? []);
  const confined = scripts.map(([key, command]) =>
    setting(key, `${confine(lineOf(command))} || { echo ${shellQuoted(ADVICE)} >&2; exit 1; }`),
  );
  // Git would otherwise pass a file on as it is when its filter fails, even one that should have been encrypted.
  const required = scripts.flatMap(([key]) => {
    const filter = key.replace(/\.\w+$/, "");
    const absent = [`${filter}.clean`, `${filter}.smudge`].filter((side) => !commands.get(side));
    return [`${filter}.required=true`, ...absent.map((side) => `${side}=cat`)];
  });
  return [...NO_DOWNLOADS, ...confined, ...required];
}

/** Wraps a filter's command in the sandbox. If there is no sandbox, the filter fails, but only when git runs it. */
async function sandboxWrapper(env: Environment, hidden: string[]): Promise<(line: string) => string> {
  try {
    const { loadPlatform } = await import("../shell/sandbox/jail.ts");
    const isolate = (await loadPlatform()).isolator(env, hidden);
    return (line) => isolate(line).map(shellQuoted).join(" ");
  } catch (error) {
    return () => `{ echo ${shellQuoted(messageOf(error))} >&2; false; }`;
  }
}
