import * as z from "zod";
import type { McpServer } from "../core/role.ts";
import { yesOrNo } from "./keys.ts";

const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const table = z.record(z.string(), text).optional();
const names = z.array(z.string()).optional();

/** One server, as `.mcp.json`, Claude Code or Codex writes it. */
export const mcpServerSchema = z
  .object({
    type: z
      .string()
      .toLowerCase()
      .regex(/^(stdio|http|streamable[-_]?http)$/, 'must be "stdio" or "http" (streamable HTTP)')
      .optional(),
    command: z.string().trim().min(1, "must not be empty").optional(),
    args: z.array(text).optional(),
    env: table,
    cwd: z.string().optional(),
    url: z.string().trim().min(1, "must not be empty").optional(),
    headers: table,
    http_headers: table,
    env_http_headers: table,
    bearer_token_env_var: z.string().optional(),
    tools: names,
    enabled_tools: names,
    withoutTools: names,
    disabled_tools: names,
    disabledTools: names,
  })
  .transform((written, context): McpServer => {
    const { command, args, env, cwd, url, bearer_token_env_var: token } = written;
    const tools = written.tools ?? written.enabled_tools;
    const withoutTools = [written.withoutTools, written.disabled_tools, written.disabledTools].flatMap((l) => l ?? []);
    const filter = { ...(tools && { tools }), ...(withoutTools.length > 0 && { withoutTools }) };
    if (command && !url) return { command, ...(args && { args }), ...(env && { env }), ...(cwd && { cwd }), ...filter };
    if (command || !url) {
      context.addIssue('needs either "command" or "url"');
      return z.NEVER;
    }
    const headers = { ...written.http_headers, ...written.headers };
    for (const [header, variable] of Object.entries(written.env_http_headers ?? {}))
      headers[header] = `\${${variable}}`;
    if (token) headers.Authorization = `Bearer \${${token}}`;
    return { url, ...(Object.keys(headers).length > 0 && { headers }), ...filter };
  });

/** The server, or what is wrong with it. */
export function readMcpServer(name: string, written: unknown): McpServer | string {
  const parsed = mcpServerSchema.safeParse(written);
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map(({ path, message }) => [path.join("."), message].filter(Boolean).join(": "));
  return `The MCP server "${name}" is skipped: ${faults.join("; ")}.`;
}

export function isSwitchedOff(written: unknown): boolean {
  const { enabled, disabled } = Object(written);
  return yesOrNo(enabled) === false || yesOrNo(disabled) === true;
}
