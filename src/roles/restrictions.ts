// Covey allows or denies a whole tool. Where a file asks for part of one, the role gets none of it.
import type { PermissionMode } from "../core/authority.ts";
import { isMap, plain } from "../core/values.ts";
import type { RoleDraft } from "./draft.ts";
import { yesOrNo } from "./keys.ts";
import { toolsNamed } from "./tool-names.ts";

const MODES = new Map<string, PermissionMode>([
  ...["readonly", "plan"].map((word) => [word, "read-only"] as const),
  ...["ask", "manual"].map((word) => [word, "ask"] as const),
  ...["workspace", "workspacewrite", "acceptedits", "auto", "dontask"].map((word) => [word, "workspace"] as const),
  ...["full", "dangerfullaccess", "bypasspermissions", "default", "inherit", "allow"].map((w) => [w, "full"] as const),
]);

/** The mode `ask` lets these through without a question. */
const NEVER_ASKED = ["read", "grep", "find", "spawn_agent"];

/** A tool in a list, such as `Read`, or `Bash(git:*)` for a part of one. */
interface ToolMention {
  written: string;
  name: string;
  partial: boolean;
}

interface Rule {
  action: unknown;
  resource?: unknown;
  effect: unknown;
}

export function readTools(value: unknown, draft: RoleDraft): void {
  if (isMap(value)) readToolMap(value, draft);
  else draft.allowOnly(allowedBy(value, draft));
}

function allowedBy(list: unknown, draft: RoleDraft): string[] {
  return parseToolList(list, draft).flatMap(({ written, name, partial }) => {
    const tools = toolsNamed(name, draft.options.hostTools);
    if (!tools?.length) draft.warn(`Covey has no tool like "${written}", so it is left out.`);
    else if (partial) draft.warn(`"${written}" is left out: a role can't be given part of a tool.`);
    return partial ? [] : (tools ?? []);
  });
}

export function readWithoutTools(value: unknown, draft: RoleDraft): void {
  for (const { written, name, partial } of parseToolList(value, draft)) {
    const tools = toolsNamed(name, draft.options.hostTools);
    if (!tools) draft.removeAllTools(`"${written}" can't be denied, because it names no known tool.`);
    else if (partial) draft.warn(`"${written}" takes away the whole tool: a role can't be denied part of one.`);
    draft.deny(tools ?? []);
  }
}

export function readPermissions(value: unknown, draft: RoleDraft): void {
  if (isMap(value)) {
    const rules = Object.entries(value).flatMap(([action, effects]) =>
      Object.entries(isMap(effects) ? effects : { "*": effects }).map(([resource, effect]) => ({
        action,
        resource,
        effect,
      })),
    );
    applyRules(rules, draft);
  } else if (Array.isArray(value)) {
    applyRules(value.map(Object), draft);
  } else {
    const mode = MODES.get(plain(String(value)));
    if (mode) draft.narrow(mode);
    else draft.removeAllTools(`"${value}" is not a permission mode. Use read-only, ask, workspace or full.`);
  }
}

function parseToolList(value: unknown, draft: RoleDraft): ToolMention[] {
  const items: unknown[] = [value].flat();
  if (items.some((item) => typeof item !== "string")) {
    draft.removeAllTools("Tools must be a list of names.");
    return [];
  }
  return split(items.join(","), ",\\n").flatMap((item) => {
    // Spaces separate tools too, but only if every word is a tool: "all except Bash" stays whole.
    const words = split(item, "\\s").map(parseMention);
    return words.every(({ name }) => toolsNamed(name, draft.options.hostTools)) ? words : [parseMention(item)];
  });
}

/** Splits at the separators, except inside brackets. An unclosed bracket runs to the end. */
function split(text: string, separators: string): string[] {
  const parts = text.match(new RegExp(`(?:[^(${separators}]|\\((?:[^()]|\\([^()]*\\))*(?:\\)|[^]*))+`, "g")) ?? [];
  return parts.map((part) => part.trim()).filter(Boolean);
}

function parseMention(written: string): ToolMention {
  const [name = ""] = written.split("(", 1);
  return { written, name: name.trim(), partial: !["", "(*)"].includes(written.slice(name.length)) };
}

function readToolMap(map: Record<string, unknown>, draft: RoleDraft): void {
  const rules = Object.entries(map).map(([action, value]) => {
    const on = yesOrNo(value);
    return { action, effect: on === undefined ? value : on ? "allow" : "deny" };
  });
  // opencode and Codex leave on what the map doesn't name. Elsewhere, naming some tools means only those.
  const onlyThese = !/[\\/]\.?(opencode|codex)[\\/]agents?[\\/]/.test(draft.file) && !rules.some(isDenial);
  applyRules(onlyThese ? [{ action: "*", effect: "deny" }, ...rules] : rules, draft);
  if (yesOrNo(map.write) === false) draft.deny(["write"]);
}

function isDenial({ effect }: Rule): boolean {
  return effect === "deny";
}

/** opencode's rules, of which the last that matches wins. */
function applyRules(rules: Rule[], draft: RoleDraft): void {
  let allowed: Set<string> | undefined;
  const denied = new Set<string>();
  for (const rule of rules) {
    const { action, resource = "*" } = rule;
    const effect = String(rule.effect).toLowerCase();
    if (typeof action !== "string" || !["allow", "ask", "deny"].includes(effect)) {
      draft.removeAllTools("Each permission needs a tool and one of allow, ask or deny.");
      continue;
    }
    const tools = toolsOfAction(action, effect, draft);
    const cannotAsk = effect === "ask" && tools.some((tool) => NEVER_ASKED.includes(tool));
    if (effect === "ask" && tools.length > 0 && !cannotAsk) draft.narrow("ask");
    if (effect === "deny" || cannotAsk) {
      if (cannotAsk) draft.warn(`"${action}" is taken away, because Covey can't ask before it.`);
      else if (resource !== "*") draft.warn(`Denying "${resource}" takes away all of "${action}".`);
      if (action === "*") allowed = new Set();
      else for (const tool of tools) denied.add(tool);
    } else if (resource !== "*") {
      if (effect === "allow") draft.warn(`The exception for "${resource}" in "${action}" is left out.`);
    } else if (action === "*") {
      allowed = undefined;
      denied.clear();
    } else {
      for (const tool of tools) {
        denied.delete(tool);
        allowed?.add(tool);
      }
    }
  }
  if (allowed) draft.allowOnly([...allowed]);
  draft.deny([...denied]);
}

function toolsOfAction(action: string, effect: string, draft: RoleDraft): string[] {
  if (plain(action) === "edit") return ["edit", "write"];
  if (plain(action) === "externaldirectory" && effect !== "allow") draft.narrow("workspace");
  const tools = toolsNamed(action, draft.options.hostTools);
  if (tools?.length) return tools;
  if (tools || effect === "allow") {
    draft.warn(`Covey has no tool like "${action}", so its rule is left out.`);
  } else if (/[_*]/.test(action)) {
    // opencode writes `server_tool`, which doesn't show where the server's name ends.
    draft.warn(`"${action}" is taken for an MCP tool, and its rule holds for all MCP tools.`);
    return ["mcp__*"];
  } else {
    draft.removeAllTools(`"${action}" can't be restricted, because it names no known tool.`);
  }
  return [];
}
