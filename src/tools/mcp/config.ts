import { existsSync } from "node:fs";
import * as z from "zod";
import { type Diagnostic, messageOf } from "../../core/errors.ts";
import type { McpServer } from "../../core/role.ts";
import { readText } from "../../roles/files.ts";
import { isSwitchedOff, mcpServerSchema, readMcpServer } from "../../roles/mcp-server.ts";

const table = z.record(z.string(), z.unknown());

/** Servers by name. Those that are switched off are left out. */
export const mcpServersSchema = table
  .transform((servers) => Object.fromEntries(Object.entries(servers).filter(([, server]) => !isSwitchedOff(server))))
  .pipe(z.record(z.string(), mcpServerSchema));

/** Never throws. A missing file has no servers, and a faulty server doesn't take the others with it. */
export function readMcpConfig(file: string): { servers: Record<string, McpServer>; diagnostics: Diagnostic[] } {
  const servers: Record<string, McpServer> = {};
  const diagnostics: Diagnostic[] = [];
  if (!existsSync(file)) return { servers, diagnostics };
  let text = "";
  const note = (offset: number, message: string) =>
    diagnostics.push({ file, line: text.slice(0, Math.max(0, offset)).split("\n").length, message });
  try {
    text = readText(file);
    if (!text.trim()) return { servers, diagnostics };
    const content = Object(JSON.parse(text));
    const written = table.safeParse(content.mcpServers ?? content.servers);
    if (!written.success) note(0, 'Skipped. It needs the form { "mcpServers": { "NAME": { … } } }.');
    for (const [name, entry] of Object.entries(written.data ?? {})) {
      if (isSwitchedOff(entry)) continue;
      const server = readMcpServer(name, entry);
      if (typeof server === "string") note(text.indexOf(`${JSON.stringify(name)}:`), server);
      else servers[name] = server;
    }
  } catch (error) {
    // The parser may quote the text around the fault, which may be a token.
    const cause = messageOf(error).replace(/, (\.\.\.)?".*is not valid JSON$/s, " in JSON");
    note(Number(/at position (\d+)/.exec(cause)?.[1] ?? 0), `Skipped. ${cause}`);
  }
  return { servers, diagnostics };
}
