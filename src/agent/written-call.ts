/** Recognises a reply that is only a tool call written as text, as a weak model or a server with no parser sends. */
import type { ToolSchema } from "../core/model.ts";

const FENCED = /^```\w*\n((?:(?!```).)*)\n```$/s;
/** The markup of chat templates, from the reply's first character to its last. The closing tag may be missing. */
const MARKUP =
  /^(?:<(?:\w+:)?(?:tool_calls?|tool_use|function_calls?|function=[\w.-]+|invoke name="[\w.-]+")>|\[TOOL_CALLS\]|<[|｜](?:python_tag|tool.calls?(?:.section)?(?:.begin)?)[|｜]>).*[>}\])]$/s;
/** As in `read({"path": "a"})` or `[read(path="a")]`. */
const INVOCATION = /^\[?([\w.-]+)\(\s*(?:\{.*\}|\w+\s*=.*)?\s*\)\]?$/s;
const ASKS_FOR_JSON =
  /\b(?:(?:as|in)(?: an?| valid| raw)*|(?:answer|reply|respond|return|output|print|give|show|write)\b[^.\n]{0,40}) JSON\b(?! files?\b)|\sJSON (?:only|alone)\b/i;

export function asksForJson(task: string): boolean {
  return ASKS_FOR_JSON.test(task);
}

/** `wantsJson` says that JSON was asked for, so that it is an answer whatever its shape. */
export function isWrittenCall(reply: string, tools: ToolSchema[], wantsJson: () => boolean): boolean {
  const text = FENCED.exec(reply)?.[1]?.trim() ?? reply;
  const isTool = (name: unknown) => tools.some((tool) => tool.name === name);
  if (MARKUP.test(text) || isTool(INVOCATION.exec(text)?.[1])) return true;
  const names = namesCalledIn(jsonIn(text));
  return names.length > 0 && names.every(isTool) && !wantsJson();
}

/** One value, or several objects with a line break between them. */
function jsonIn(text: string): unknown {
  if (!/^[[{]/.test(text)) return undefined;
  try {
    return JSON.parse(`[${text.replace(/\}\s*\n\s*\{/g, "},{")}]`);
  } catch {
    return undefined;
  }
}

/** Whatever isn't a call gives `undefined` for its name. */
function namesCalledIn(value: unknown): unknown[] {
  if (Array.isArray(value)) return value.flatMap(namesCalledIn);
  const fields: Record<string, unknown> = Object(value);
  const inner = fields.tool_calls ?? fields.tool_call ?? fields.function_call ?? fields.function;
  if (typeof inner === "object") return namesCalledIn(inner);
  const hasArguments = ["arguments", "parameters", "input", "args"].some((key) => key in fields);
  // A tool's definition has the same fields, and a description.
  return [hasArguments && !fields.description ? (fields.name ?? fields.tool ?? inner) : undefined];
}
