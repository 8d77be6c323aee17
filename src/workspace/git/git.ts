import { execFile } from "node:child_process";
import { Refusal } from "../../core/errors.ts";
import { findProgram } from "../shell/process.ts";

export type Environment = Record<string, string | undefined>;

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

interface Call {
  input?: string;
  /** Exit status 1 is an answer, as from `grep`. */
  lenient?: boolean;
}

/** Runs git in one place. Text in and out is raw, one character a byte, because file names needn't be UTF-8. */
export class Git {
  readonly cwd: string;
  readonly #env: Environment;

  private constructor(cwd: string, env: Environment) {
    this.cwd = cwd;
    this.#env = env;
  }

  /** Drops git's own variables: when a hook starts Covey, they point at the user's index. */
  static from(env: Environment): Git {
    const kept = Object.entries(env).filter(([name]) => !/^GIT_(?!CONFIG_|EXEC_PATH|CEILING_|SSH)/.test(name));
    return new Git("/", { ...Object.fromEntries(kept), ...VARIABLES });
  }

  at(cwd: string, env: Environment = {}): Git {
    return new Git(cwd, { ...this.#env, ...env });
  }

  withIndex(file: string): Git {
    return this.at(this.cwd, { GIT_INDEX_FILE: file });
  }

  run(args: string[], { input, lenient }: Call = {}): Promise<string> {
    const options = { cwd: this.cwd, env: this.#env, encoding: "latin1", maxBuffer: Infinity } as const;
    const program = findProgram("git", this.#env) ?? "git";
    return new Promise((resolve, reject) => {
      const child = execFile(program, [...SETTINGS, ...args], options, (error, stdout, stderr) => {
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

export function readable(rawText: string): string {
  return Buffer.from(rawText, "latin1").toString();
}

export function raw(text: string): string {
  return Buffer.from(text).toString("latin1");
}
