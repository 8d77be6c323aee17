import { execFile } from "node:child_process";
import { delimiter } from "node:path";
import { Refusal } from "../../core/errors.ts";
import type { Environment } from "../../core/shell.ts";
import { safeFolders } from "../shell/process.ts";
import { type FilterBounds, filterSettings } from "./filters.ts";
import { readable } from "./paths.ts";

/** Overrides the settings that would run a program, ask a question or change what a command means. */
const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.untrackedCache=false",
  "core.splitIndex=false",
  "core.sparseCheckout=false",
  "core.ignoreStat=false",
  "core.safecrlf=false",
  "i18n.commitEncoding=UTF-8",
  "merge.conflictStyle=merge",
  "merge.directoryRenames=false",
  "merge.renormalize=false",
  "submodule.recurse=false",
];

const VARIABLES = {
  LC_ALL: "C",
  GIT_OPTIONAL_LOCKS: "0",
  GIT_TERMINAL_PROMPT: "0",
  GIT_AUTHOR_NAME: "Covey",
  GIT_AUTHOR_EMAIL: "covey@localhost",
  GIT_COMMITTER_NAME: "Covey",
  GIT_COMMITTER_EMAIL: "covey@localhost",
};

interface RunOptions {
  input?: string;
  /** Exit status 1 is not an error, as with `grep`. */
  lenient?: boolean;
  /** Keeps the line end that the output ends with. */
  isExact?: boolean;
  /** As `key=value`. */
  settings?: string[];
  /** Ends git when it aborts. */
  signal?: AbortSignal;
}

/** Gives the settings under which git may read and write files, whose filters start in `top`. */
type FilterSettings = (git: Git, top: string) => Promise<string[]>;

/** Runs git in one folder. Its input and output are raw text: see `raw`. */
export class Git {
  readonly cwd: string;
  readonly #env: Environment;
  readonly #filtering: FilterSettings;
  readonly #settings?: () => Promise<string[]>;

  private constructor(cwd: string, env: Environment, filtering: FilterSettings, settings?: () => Promise<string[]>) {
    this.cwd = cwd;
    this.#env = env;
    this.#filtering = filtering;
    this.#settings = settings;
  }

  /** Drops git's own variables: when a hook starts Covey, they point at the user's index. */
  static from(env: Environment, bounds: FilterBounds = {}): Git {
    const kept = Object.entries(env).filter(([name]) => !/^GIT_(?!CONFIG_|EXEC_PATH|CEILING_|SSH)/.test(name));
    const PATH = safeFolders(env).join(delimiter) || undefined;
    return new Git("/", { ...Object.fromEntries(kept), ...VARIABLES, PATH }, async (git, top) =>
      filterSettings(await git.config(String.raw`^filter\..*\.(clean|smudge|process)$`), top, env, bounds),
    );
  }

  /** Runs git in another folder. If that is a worktree, `top` is the user's checkout, where filters start. */
  at(cwd: string, env: Environment = {}, top = cwd): Git {
    const plain = new Git(cwd, { ...this.#env, ...env }, this.#filtering, this.#settings);
    if (!env.GIT_WORK_TREE) return plain;
    let settings: Promise<string[]> | undefined;
    return new Git(cwd, plain.#env, this.#filtering, () => (settings ??= this.#filtering(plain, top)));
  }

  /** For another repository's objects, refs and config. */
  forRepository(folder: string): Git {
    return new Git(folder, { ...this.#env, GIT_DIR: folder, GIT_WORK_TREE: undefined }, this.#filtering);
  }

  /** The settings whose keys match, as readable text. */
  async config(pattern: string): Promise<Map<string, string>> {
    const entries = await this.list(["config", "-z", "--get-regexp", pattern], { lenient: true });
    return new Map(entries.map(readable).map((entry) => [entry.replace(/\n.*/s, ""), entry.replace(/^.*\n?/, "")]));
  }

  withIndex(file: string): Git {
    return this.at(this.cwd, { GIT_INDEX_FILE: file });
  }

  async run(args: string[], { input, lenient, isExact, settings: own = [], signal }: RunOptions = {}): Promise<string> {
    const settings = [...SETTINGS, ...((await this.#settings?.()) ?? []), ...own].flatMap((each) => ["-c", each]);
    const options = { cwd: this.cwd, env: this.#env, encoding: "latin1", maxBuffer: Infinity, signal } as const;
    return await new Promise((resolve, reject) => {
      const child = execFile("git", [...settings, ...args], options, (error, stdout, stderr) => {
        if (!error || (lenient && error.code === 1)) resolve(isExact ? stdout : stdout.replace(/\n$/, ""));
        else if (error.code === "ENOENT") reject(new Refusal(`git isn't installed, or ${this.cwd} is gone.`));
        else
          reject(
            new Refusal(
              `git ${args.find((arg) => !arg.startsWith("-"))} failed: ${readable(stderr).trim() || error.signal || error.code}`,
            ),
          );
      });
      // The exit status reports a git that stopped reading.
      child.stdin?.on("error", () => {}).end(input, "latin1");
    });
  }

  /** Runs a command and splits its NUL-separated output. */
  async list(args: string[], call?: RunOptions): Promise<string[]> {
    return (await this.run(args, call)).split("\0").slice(0, -1);
  }

  /** Runs a command with the paths on `-z --stdin`. With no paths it does nothing. */
  async runOnPaths(args: string[], paths: string[], settings?: string[]): Promise<void> {
    if (paths.length > 0) await this.run([...args, "-z", "--stdin"], { input: `${paths.join("\0")}\0`, settings });
  }
}
