/** How each contestant is started. The programs are JavaScript, so that none pays for stripping types. */
import { join } from "node:path";
import type { Contestant } from "../race.ts";

export const COVEY_COMMAND = join(import.meta.dirname, "../../bin/covey.js");

/** A program in this folder. It takes the server's URL, the size of a result, and then its own arguments. */
export function program(name: string, ...args: string[]): Contestant {
  return (url, { resultBytes = 0 }) => [join(import.meta.dirname, `${name}.js`), url, String(resultBytes), ...args];
}

export const LIBRARIES = {
  covey: program("covey"),
  "pi-agent-core": program("pi"),
  ai: program("ai"),
  LangGraph: program("langgraph"),
  "@openai/agents": program("openai-agents"),
  Mastra: program("mastra"),
  floor: program("floor"),
};

/** The other formats, for Covey and the two peers that are fastest on chat completions. */
export const FORMATS = Object.entries({
  Anthropic: "anthropic/claude-sonnet-5-5",
  "OpenAI Responses": "openai/gpt-6.1-sol",
}).map(([format, model]) => ({
  format,
  contestants: { covey: program("covey", model), "pi-agent-core": program("pi", model), ai: program("ai", model) },
}));

export function command(...args: string[]): Contestant {
  return commandAt(COVEY_COMMAND, ...args);
}

/** The command of any build of Covey. */
export function commandAt(file: string, ...args: string[]): Contestant {
  return (url) => [file, ...args, "--model", "compatible/model", "--base-url", url];
}
