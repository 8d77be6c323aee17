/** An MCP server's tools as Covey's tools. */
import type { JSONSchema7 } from "@ai-sdk/provider";
import type { ContentBlock, Tool as McpTool } from "@modelcontextprotocol/client";
import { Refusal } from "../../core/errors.ts";
import type { Image, Tool, ToolOutput } from "../../core/tool.ts";
import { safeToolName } from "../../roles/tool-names.ts";
import type { ServerConnection } from "./client.ts";

const LONGEST_DESCRIPTION = 2048;
/** The image types that every provider accepts. Any other would fail each later request of the agent. */
const IMAGE_TYPES = /^image\/(png|jpeg|gif|webp)$/;
const LARGEST_IMAGE = 5 * 1024 * 1024;
/** The session's limit for a tool call arrives through the signal, so the client's own minute must not apply. */
const NO_TIMEOUT = 2 ** 31 - 1;

type Arguments = Record<string, unknown>;

export function toolsOf(connections: ReadonlyMap<string, ServerConnection>): Tool[] {
  const offers = [...connections].flatMap(([server, connection]) =>
    connection.tools.map((offer) => {
      const written = `mcp__${server}__${offer.name}`;
      // If two names become the same once made safe, the one that needed no change keeps it.
      const rank = JSON.stringify([safeToolName(written) !== written, server, offer.name]);
      return { server, connection, offer, written, rank };
    }),
  );
  const tools = new Map<string, Tool>();
  for (const { server, connection, offer, written, rank } of offers.sort((a, b) => (a.rank < b.rank ? -1 : 1))) {
    const name = safeToolName(written, tools.has(safeToolName(written)) ? rank : "");
    tools.set(name, toolOf(name, server, connection, offer));
  }
  return [...tools.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

function toolOf(name: string, server: string, connection: ServerConnection, offer: McpTool): Tool<Arguments> {
  const mutates = offer.annotations?.readOnlyHint !== true;
  const { $schema: _, ...schema } = offer.inputSchema;
  return {
    name,
    description: (offer.description ?? offer.title ?? offer.name).slice(0, LONGEST_DESCRIPTION).toWellFormed(),
    inputSchema: { properties: {}, ...schema } as JSONSchema7,
    effect: mutates ? "write" : "read",
    // The server checks the rest against its own schema.
    parse(input) {
      if (typeof input === "object" && input !== null && !Array.isArray(input)) return { ...input };
      throw new Refusal(`Call ${name} with an object of arguments.`);
    },
    access: () => ({
      kind: "call",
      mutates,
      ask: `Calls ${offer.name} on the MCP server "${server}", which runs outside the sandbox.`,
    }),
    async run(input, { signal }) {
      const { content, structuredContent, isError } = await connection
        .ask((client) => client.callTool({ name: offer.name, arguments: input }, { signal, timeout: NO_TIMEOUT }))
        .finally(() => signal.throwIfAborted());
      const output = outputOf(content);
      const text = output.text || JSON.stringify(structuredContent) || (output.images ? "" : "(no output)");
      return { ...output, text, ...(isError && { failed: true }) };
    },
  };
}

export function outputOf(content: ContentBlock[]): ToolOutput {
  const parts = content.map(partOf);
  const images = parts.filter((part) => typeof part !== "string");
  return { text: parts.filter((part) => typeof part === "string").join("\n"), ...(images.length > 0 && { images }) };
}

function partOf(block: ContentBlock): string | Image {
  switch (block.type) {
    case "text":
      return block.text;
    case "image":
    case "audio":
      return binary(block.mimeType, block.data);
    case "resource_link":
      return `${block.name}: ${block.uri}`;
    case "resource":
      return "text" in block.resource ? block.resource.text : binary(block.resource.mimeType, block.resource.blob);
  }
}

function binary(mediaType = "binary data", data: string): string | Image {
  if (IMAGE_TYPES.test(mediaType) && data.length <= LARGEST_IMAGE) return { mediaType, data };
  return `[${Buffer.byteLength(data, "base64")} bytes of ${mediaType}, which can't be shown]`;
}
