import { execFile } from "node:child_process";
import { Refusal } from "../../core/errors.ts";
import type { Environment } from "../../core/shell.ts";
import { findProgram } from "../shell/process.ts";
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
  "submodule.recurse=false",
].flatMap((setting) => ["-c", setting]);

const VARIABLES = {
  LC_ALL: "C",
  GIT_OPTIONAL_LOCKS: "0",
  GIT_TERMINAL_PROMPT: "0",
  GIT_AUTHOR_NAME: "Covey",
  GIT_AUTHOR_EMAIL: "covey@localhost",
  GIT_COMMITTER_NAME: "Covey",
  GIT_COMMITTER_EMAIL: "covey@localhost",
};

/** These filters look at the file on disk, and run no code from beside it. */
const READS_ITS_FOLDER = /^git[- ](lfs|annex) /;

interface Call {
  input?: string;
  /** Exit status 1 is an answer, as from `grep`. */
  lenient?: boolean;
}

/** Runs git in one place. Text in and out is raw, one character a byte, because file names needn't be UTF-8. */
export class Git {
  readonly cwd: string;
  readonly #env: Environment;
  readonly #settings?: () => Promise<string[]>;

  private constructor(cwd: string, env: Environment, settings?: () => Promise<string[]>) {
    this.cwd = cwd;
    this.#env = env;
    this.#settings = settings;
  }

  /** Drops git's own variables: when a hook starts Covey, they point at the user's index. */
  static from(env: Environment): Git {
    const kept = Object.entries(env).filter(([name]) => !/^GIT_(?!CONFIG_|EXEC_PATH|CEILING_|SSH)/.test(name));
    return new Git("/", { ...Object.fromEntries(kept), ...VARIABLES });
  }

  at(cwd: string, env: Environment = {}): Git {
    return new Git(cwd, { ...this.#env, ...env }, this.#settings);
  }

  /** The user's filters run unsandboxed, so a script that one names must come from `top`, not from an agent's files. */
  withFiltersIn(top: string): Git {
    const read = async () => {
      const query = ["config", "-z", "--get-regexp", String.raw`^filter\..*\.(clean|smudge|process)$`];
      return (await this.list(query, { lenient: true })).flatMap((entry) => {
        const [, key, command = ""] = /^(.*?)\n(.+)/s.exec(readable(entry)) ?? [];
        if (!key) return [];
        return ["-c", `${key}=${READS_ITS_FOLDER.test(command) ? "" : 'cd "$COVEY_TOP" || exit; '}${command}`];
      });
    };
    let settings: Promise<string[]> | undefined;
    return new Git(this.cwd, { ...this.#env, COVEY_TOP: top }, () => (settings ??= read()));
  }

  withIndex(file: string): Git {
    return this.at(this.cwd, { GIT_INDEX_FILE: file });
  }

  async run(args: string[], { input, lenient }: Call = {}): Promise<string> {
    const settings = [...SETTINGS, ...((await this.#settings?.()) ?? [])];
    const options = { cwd: this.cwd, env: this.#env, encoding: "latin1", maxBuffer: Infinity } as const;
    const program = findProgram("git", this.#env) ?? "git";
    return await new Promise((resolve, reject) => {
      const child = execFile(program, [...settings, ...args], options, (error, stdout, stderr) => {
        if (!error || (lenient && error.code === 1)) resolve(stdout.replace(/\n$/, ""));
        else if (error.code === "ENOENT") reject(new Refusal(`git isn't installed, or ${this.cwd} is gone.`));
        else reject(new Refusal(`git ${args[0]} failed: ${readable(stderr).trim() || error.signal || error.code}`));
      });
      // The exit status reports a git that stopped reading.
      child.stdin?.on("error", () => {}).end(input, "latin1");
    });
  }

  /** For output that `-z` separates. */
  async list(args: string[], call?: Call): Promise<string[]> {
    return (await this.run(args, call)).split("\0").slice(0, -1);
  }

  /** For a command that takes its paths from `-z --stdin`. */
  async feed(args: string[], paths: string[]): Promise<void> {
    if (paths.length > 0) await this.run([...args, "-z", "--stdin"], { input: `${paths.join("\0")}\0` });
  }
}
