import type { Server } from "node:http";
import type { Copy, Layer, Mount } from "../../../core/authority.ts";
import { Refusal } from "../../../core/errors.ts";
import type { Resources } from "../../../core/resources.ts";
import type { Environment } from "../../../core/shell.ts";
import type { Argv, GroupOptions } from "../process.ts";

/** Any path that isn't named here is read-only. Of two nested paths, the inner one decides. */
export interface FileRules {
  writable: string[];
  /** Not to be changed, even inside writable folders. They may not exist. */
  protected: string[];
  hidden: string[];
  /** Shown again inside hidden folders. */
  readable: string[];
  /** The worktree that the command sees in place of the checkout. */
  copy?: Copy;
}

export interface Confinement extends FileRules {
  /** Where the command starts. */
  cwd: string;
  /** Not even the session's copy of the home folder can be written. */
  readOnly: boolean;
  /** The machine's sockets in writable folders. */
  sockets: string[];
  /** From `openNetwork`, in place of the session's. */
  network?: string;
}

interface Launch extends Pick<GroupOptions, "lateInput"> {
  argv: Argv;
}

/** One operating system's means of confining a session's commands. Their only way out is the proxy. */
export interface Jail extends AsyncDisposable {
  /** Where commands find the proxy, on their own loopback. */
  proxyPort: number;
  /** False where a protected path that doesn't exist yet can still be created. */
  guardsMissingPaths: boolean;
  /** Whether a command can use Unix sockets of its own. */
  hasSockets: boolean;
  /** How to run a command line under the rules. The command waits for `refreshed`, while its sandbox starts. */
  wrap(command: string, confinement: Confinement, refreshed?: Promise<void>): Launch;
  /** A `localhost` for one command, which lasts as long as `owner`. Absent where all share the machine's. */
  openNetwork?(owner: Resources): Promise<string>;
  /** Resolves once commands can reach the proxy. */
  listening: Promise<unknown>;
  /** Absent where the home folder and `/tmp` are read-only, and no worktree can be mounted. */
  overlays?: {
    /** Shows the next command what has changed on the machine. */
    refresh(copy: Copy | undefined): Promise<void>;
    /**
     * The writes that won't last and haven't been reported yet. Near a landmark, such as the home folder, they are
     * listed in more detail.
     */
    unsaved(copy: Copy | undefined, landmarks: string[]): string[];
    mount(copy: Copy, layer: Layer): Promise<Mount | undefined>;
  };
}

export interface JailOptions {
  env: Environment;
  bash: string;
  /** Not yet listening. */
  proxy: Server;
  /** Private to the session. */
  folder: string;
}

/** Wraps a command so that it can't reach the checkout's files. It isn't confined in any other way. */
export type CheckoutHider = (argv: Argv, copy: Copy, cwd: string) => Argv;

interface Platform {
  openJail(options: JailOptions): Promise<Jail>;
  /** For a command line outside any session: it has no network, and can write only to `$TMPDIR`. */
  isolator(env: Environment, hidden: string[]): (command: string) => Argv;
  /** Resolves with undefined if this machine has no means for it. */
  openCheckoutHider(env: Environment): Promise<CheckoutHider | undefined>;
}

export async function loadPlatform(): Promise<Platform> {
  if (process.platform === "linux") return await import("./linux.ts");
  if (process.platform === "darwin") return await import("./macos.ts");
  throw new Refusal(`There is no sandbox for ${process.platform}. Use Linux, WSL 2 or macOS.`);
}
