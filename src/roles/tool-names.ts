import { hash } from "node:crypto";
import { CODING_TOOLS, COLLABORATION_TOOLS, TASK_TOOLS } from "../core/tool.ts";
import { plain } from "../core/values.ts";

/** Covey's own tools, which role files are checked against. */
export const BUILTIN_TOOL_NAMES = [
  ...CODING_TOOLS,
  ...TASK_TOOLS,
  ...["monitor_mcp", "run_workflow", "board_create", "board_update", "board_list"],
  ...COLLABORATION_TOOLS,
];

const OTHER_PRODUCTS_TOOLS: Record<string, string[]> = {
  glob: ["find"],
  ls: ["find"],
  list: ["find"],
  multiedit: ["edit"],
  patch: ["edit"],
  applypatch: ["edit"],
  shell: ["bash"],
  bashoutput: ["task_output"],
  killshell: ["task_stop"],
  killbash: ["task_stop"],
  taskcreate: ["board_create"],
  taskupdate: ["board_update"],
  task: COLLABORATION_TOOLS,
  agent: COLLABORATION_TOOLS,
  subagent: COLLABORATION_TOOLS,
};

const KNOWN = new Map([
  ...BUILTIN_TOOL_NAMES.map((tool): [string, string[]] => [plain(tool), [tool]]),
  ...Object.entries(OTHER_PRODUCTS_TOOLS),
]);

/** Other products' tools with nothing like them here, so that there is nothing to deny. */
const UNSUPPORTED_TOOLS =
  /^(websearch|codesearch|todo(read|write)|notebook(read|edit)|skill|slashcommand|lsp|(askuser)?question|(enter|exit)planmode|taskget|toolsearch|powershell|viewimage|doomloop|externaldirectory)$/;

/** Covey's names for a tool of any product. Empty if Covey has no such tool, and undefined if the name is unknown. */
export function toolsNamed(name: string, hostTools: readonly string[] = []): string[] | undefined {
  if (name === "*" || hostTools.includes(name)) return [name];
  if (/^mcp__[^*\s()]*\*?$/i.test(name)) return [mcpPattern(name.slice("mcp__".length))];
  if (name.endsWith("*")) {
    const start = name.slice(0, -1).toLowerCase();
    const matches = [...BUILTIN_TOOL_NAMES, ...hostTools].filter((tool) => tool.startsWith(start));
    return matches.length > 0 ? matches : undefined;
  }
  const word = plain(name);
  return KNOWN.get(word) ?? (UNSUPPORTED_TOOLS.test(word) ? [] : undefined);
}

/** `server` alone stands for all its tools. */
export function mcpPattern(name: string): string {
  if (name.endsWith("*")) return `${safeToolName(`mcp__${name.slice(0, -1)}`)}*`;
  return name.includes("__") ? safeToolName(`mcp__${name}`) : mcpPattern(`${name}__*`);
}

const LONGEST_TOOL_NAME = 64;

/** A tool name that every provider accepts. A `salt` tells apart two that would come out the same. */
export function safeToolName(name: string, salt = ""): string {
  const safe = name.replace(/[^\w-]/g, "_");
  if (safe.length <= LONGEST_TOOL_NAME && !salt) return safe;
  const digest = hash("sha256", safe + salt).slice(0, 8);
  return `${safe.slice(0, LONGEST_TOOL_NAME - digest.length - 1)}_${digest}`;
}
