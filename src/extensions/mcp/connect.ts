import { messageOf, Refusal } from "../../core/errors.ts";
import type { McpServer } from "../../core/role.ts";
import type { Tool, ToolOutput } from "../../core/tool.ts";
import type { Link, McpOptions } from "./link.ts";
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
  const links = new Map<string, Link>();
  const problems: string[] = [];
  await Promise.all(
    Object.entries(servers).map(async ([name, server]) => {
      try {
        const { openLink } = await import("./link.ts");
        links.set(name, await openLink(server, options));
      } catch (error) {
        problems.push(`The MCP server "${name}" didn't start: ${messageOf(error)}`);
      }
    }),
  );
  const close = async () => void (await Promise.all([...links.values()].map((link) => link.close())));
  if (options.signal?.aborted) {
    await close();
    throw options.signal.reason;
  }

  function linkTo(server: string): Link {
    const link = links.get(server);
    if (link) return link;
    throw new Refusal(
      `No MCP server "${server}" is running. Running: ${[...links.keys()].sort().join(", ") || "none"}.`,
    );
  }

  return {
    tools: toolsOf(links),
    problems: problems.sort(),
    watch: async (server, uri, onChange) => linkTo(server).watch(uri, onChange),
    async read(server, uri, signal) {
      const { contents } = await linkTo(server).ask((client) =>
        client.readResource({ uri }, { signal, cacheMode: "bypass" }),
      );
      return outputOf(contents.map((resource) => ({ type: "resource", resource })));
    },
    [Symbol.asyncDispose]: close,
  };
}
