import type { Server } from "node:http";
import type { Environment } from "../../../core/shell.ts";
import type { Argv } from "../process.ts";

/** Whatever isn't named here can be read and not written. Of two nested paths, the inner one decides. */
export interface FileRules {
  writable: string[];
  /** Inside writable folders, and not to be changed. They may not exist. */
  protected: string[];
  hidden: string[];
  /** Shown again inside hidden folders. */
  readable: string[];
}

/** One operating system's means of confining a session's commands. Their only way out is the proxy. */
export interface Jail extends AsyncDisposable {
  /** Where commands find the proxy, on their own loopback. */
  proxyPort: number;
  /** False where a protected path that doesn't exist yet can still be created. */
  guardsMissingPaths: boolean;
  /** The program and arguments that run a command line under the rules. */
  wrap(command: string, rules: FileRules): Argv;
}

export interface JailOptions {
  env: Environment;
  bash: string;
  /** Not yet listening. */
  proxy: Server;
  /** Private to the session. */
  folder: string;
}
