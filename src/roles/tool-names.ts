import { plain } from "./keys.ts";
import { safeToolName } from "./mcp-server.ts";

const DELEGATING = [
  "spawn_agent",
  "send_message",
  "followup_task",
  "wait_agent",
  "interrupt_agent",
  "list_agents",
  "merge_agent",
];

const OWN = [
  ...["read", "write", "edit", "grep", "find", "bash", "web_fetch"],
  ...["task_list", "task_output", "task_stop", "run_workflow", "board_create", "board_update", "board_list"],
  ...DELEGATING,
];

const FOREIGN: Record<string, string[]> = {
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
  task: DELEGATING,
  agent: DELEGATING,
  subagent: DELEGATING,
};

/** Other products' tools with nothing like them here, so that there is nothing to deny. */
const ABSENT =
  /^(websearch|codesearch|todo(read|write)|notebook(read|edit)|skill|slashcommand|lsp|(askuser)?question|(enter|exit)planmode|taskget|toolsearch|powershell|viewimage|doomloop|externaldirectory)$/;

/** Covey's names for a tool of any product: none where it has no such tool, undefined where the name is unknown. */
export function toolsNamed(name: string, hostTools: readonly string[] = []): string[] | undefined {
  if (name === "*" || hostTools.includes(name)) return [name];
  if (/^mcp__[^*\s()]*\*?$/i.test(name)) return [mcpPattern(name.slice("mcp__".length))];
  if (name.endsWith("*")) {
    const start = name.slice(0, -1).toLowerCase();
    const matches = [...OWN, ...hostTools].filter((tool) => tool.startsWith(start));
    return matches.length > 0 ? matches : undefined;
  }
  const word = plain(name);
  const own = OWN.find((tool) => plain(tool) === word);
  if (own) return [own];
  if (Object.hasOwn(FOREIGN, word)) return FOREIGN[word];
  return ABSENT.test(word) ? [] : undefined;
}

/** `server` alone stands for all its tools. */
export function mcpPattern(name: string): string {
  if (name.endsWith("*")) return `${safeToolName(`mcp__${name.slice(0, -1)}`)}*`;
  return name.includes("__") ? safeToolName(`mcp__${name}`) : mcpPattern(`${name}__*`);
}
