import { messageOf, Refusal } from "../../core/errors.ts";
import type { McpServer } from "../../core/role.ts";
import type { Tool, ToolOutput } from "../../core/tool.ts";
import type { McpOptions, ServerConnection } from "./client.ts";
import { outputOf, toolsOf } from "./tools.ts";
import type { OnChange } from "./watch.ts";

export interface McpConnection extends AsyncDisposable {
  /** Sorted by name, so that requests stay the same from run to run. */
  tools: Tool[];
  /** One for each server that didn't start. */
  problems: string[];
  /** Calls `onChange` whenever the server says that the resource changed, and when it stops saying so. */
  watch(server: string, uri: string, onChange: OnChange): Promise<AsyncDisposable>;
  read(server: string, uri: string, signal?: AbortSignal): Promise<ToolOutput>;
}

/** Starts all servers side by side. Rejects only if the signal aborts meanwhile, and then leaves none running. */
export async function connectMcp(servers: Record<string, McpServer>, options: McpOptions): Promise<McpConnection> {
  const connections = new Map<string, ServerConnection>();
  const problems: string[] = [];
  await Promise.all(
    Object.entries(servers).map(async ([name, server]) => {
      try {
        const { connectServer } = await import("./client.ts");
        connections.set(name, await connectServer(server, options));
      } catch (error) {
        problems.push(`The MCP server "${name}" didn't start: ${messageOf(error)}`);
      }
    }),
  );
  const close = async () => void (await Promise.all([...connections.values()].map((connection) => connection.close())));
  if (options.signal?.aborted) {
    await close();
    throw options.signal.reason;
  }

  function connectionTo(server: string): ServerConnection {
    const connection = connections.get(server);
    if (connection) return connection;
    throw new Refusal(
      `No MCP server "${server}" is running. Running: ${[...connections.keys()].sort().join(", ") || "none"}.`,
    );
  }

  return {
    tools: toolsOf(connections),
    problems: problems.sort(),
    watch: async (server, uri, onChange) => connectionTo(server).watch(uri, onChange),
    async read(server, uri, signal) {
      const { contents } = await connectionTo(server).ask((client) =>
        client.readResource({ uri }, { signal, cacheMode: "bypass" }),
      );
      return outputOf(contents.map((resource) => ({ type: "resource", resource })));
    },
    [Symbol.asyncDispose]: close,
  };
}
