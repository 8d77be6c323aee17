import { existsSync } from "node:fs";
import * as z from "zod";
import { type Diagnostic, messageOf } from "../core/errors.ts";
import type { McpServer } from "../core/role.ts";
import { parseJson, readText } from "../roles/files.ts";
import { isSwitchedOff, mcpServerSchema, readMcpServer } from "../roles/mcp-server.ts";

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
  const note = (line: number, message: string) => diagnostics.push({ file, line, message });
  try {
    const text = readText(file);
    const lineOf = (name: string) => text.slice(0, text.indexOf(`${JSON.stringify(name)}:`) + 1).split("\n").length;
    if (!text.trim()) return { servers, diagnostics };
    const content = Object(parseJson(text));
    const written = table.safeParse(content.mcpServers ?? content.servers);
    if (!written.success) note(1, 'Skipped. It needs the form { "mcpServers": { "NAME": { … } } }.');
    for (const [name, entry] of Object.entries(written.data ?? {})) {
      if (isSwitchedOff(entry)) continue;
      const server = readMcpServer(name, entry);
      if (typeof server === "string") note(lineOf(name), server);
      else servers[name] = server;
    }
  } catch (error) {
    note(Object(error).line ?? 1, `Skipped. ${messageOf(error)}`);
  }
  return { servers, diagnostics };
}
