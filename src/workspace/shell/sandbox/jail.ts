import type { Server } from "node:http";
import { Refusal } from "../../../core/errors.ts";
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

interface Platform {
  openJail(options: JailOptions): Promise<Jail>;
  /** For a command line outside any session: it has no network, and can write only to `$TMPDIR`. */
  isolator(env: Environment, hidden: string[]): (command: string) => Argv;
}

export async function loadPlatform(): Promise<Platform> {
  if (process.platform === "linux") return await import("./linux.ts");
  if (process.platform === "darwin") return await import("./macos.ts");
  throw new Refusal(`There is no sandbox for ${process.platform}. Use Linux, WSL 2 or macOS.`);
}
