/** Connects to one MCP server, over stdio or HTTP. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { Client, type Tool as McpTool, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { abortable } from "../../core/abort.ts";
import { messageOf, Refusal } from "../../core/errors.ts";
import type { McpServer } from "../../core/role.ts";
import type { Environment } from "../../core/shell.ts";
import { ServerProcess } from "./process.ts";
import { type OnChange, watcherOf } from "./watch.ts";

const START_TIMEOUT_MS = 30_000;
const TERMINATE_MS = 1000;

export interface McpOptions {
  cwd: string;
  /** The whole environment of a server's process, and the source of each `${VAR}`. */
  env: Environment;
  /** Cancels the start. It has no effect afterwards. */
  signal?: AbortSignal;
  startTimeoutMs?: number;
}

/** One running server. */
export interface ServerConnection {
  tools: McpTool[];
  /** Sends a request. If the server has died, the error says how. */
  ask<T>(request: (client: Client) => Promise<T>): Promise<T>;
  watch(uri: string, onChange: OnChange): Promise<AsyncDisposable>;
  close(): Promise<void>;
}

export async function connectServer(server: McpServer, options: McpOptions): Promise<ServerConnection> {
  const { signal, startTimeoutMs: timeout = START_TIMEOUT_MS } = options;
  signal?.throwIfAborted();
  const transport = transportOf(server, options);
  const child = transport instanceof ServerProcess ? transport : undefined;
  // Some servers on stdio exit or fall silent when asked for the newer protocol, so only HTTP ones are asked.
  const client = new Client(
    { name: "covey", version: "1" },
    { logger: {}, versionNegotiation: { mode: child ? "legacy" : "auto" } },
  );
  const withStderr = (cause: string) =>
    child?.stderrEnd.trim() ? `${cause} Its stderr ends:\n${child.stderrEnd.trim()}` : cause;

  async function close(): Promise<void> {
    if (transport instanceof StreamableHTTPClientTransport) {
      const terminated = transport.terminateSession().catch(() => {});
      await Promise.race([terminated, delay(TERMINATE_MS, undefined, { ref: false })]);
    }
    await client.close();
    await transport.close();
  }

  async function ask<T>(request: (client: Client) => Promise<T>): Promise<T> {
    try {
      return await request(client);
    } catch (error) {
      throw new Error(child?.ending ? withStderr(`The MCP server is gone. ${child.ending}`) : causeOf(error), {
        cause: error,
      });
    }
  }

  const limit = AbortSignal.timeout(timeout);
  try {
    const listing = client.connect(transport, { timeout }).then(() => client.listTools(undefined, { timeout }));
    const { tools } = await abortable(listing, AbortSignal.any(signal ? [limit, signal] : [limit]));
    const { tools: only = ["*"], withoutTools = [] } = server;
    const wanted = tools.filter(
      ({ name }) => (only.includes("*") || only.includes(name)) && !withoutTools.includes(name),
    );
    return { tools: wanted, ask, watch: watcherOf(client), close };
  } catch (error) {
    const cause = child?.ending ?? (limit.aborted ? `It gave no answer within ${timeout / 1000} s.` : causeOf(error));
    await close();
    if (child?.isMissing && "command" in server) {
      const hint = server.command.includes(" ") ? ' Put its arguments in "args".' : "";
      throw new Refusal(`The command "${server.command}" was not found.${hint}`);
    }
    throw new Error(withStderr(cause), { cause: error });
  }
}

function transportOf(server: McpServer, { cwd, env }: McpOptions): ServerProcess | StreamableHTTPClientTransport {
  const expand = (text: string) =>
    text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (_, name: string, fallback: string | undefined) => {
      const value = env[name] || (fallback ?? env[name]);
      if (value === undefined) throw new Refusal(`The variable ${name} is not set, or is kept from MCP servers.`);
      return value;
    });
  const expandAll = (table: Record<string, string> = {}) =>
    Object.fromEntries(Object.entries(table).map(([name, value]) => [name, expand(value)]));

  if ("url" in server) {
    const url = URL.parse(expand(server.url));
    if (!url || !/^https?:$/.test(url.protocol)) throw new Refusal(`"${server.url}" is not an http or https URL.`);
    return new StreamableHTTPClientTransport(url, { requestInit: { headers: expandAll(server.headers) } });
  }
  const folder = resolve(cwd, expand(server.cwd ?? "."));
  if (!existsSync(folder)) throw new Refusal(`Its folder ${folder} doesn't exist.`);
  return new ServerProcess({
    command: expand(server.command),
    args: (server.args ?? []).map(expand),
    cwd: folder,
    env: { ...env, ...expandAll(server.env) },
  });
}

function causeOf(error: unknown): string {
  const { cause, data } = Object(error);
  // All that `fetch` says of a refused connection or an unknown host is "fetch failed".
  if (cause instanceof Error) return causeOf(cause);
  // The message may hold a whole error page.
  return data?.status ? `HTTP ${data.status}. ${messageOf(error).slice(0, 300)}` : messageOf(error);
}
