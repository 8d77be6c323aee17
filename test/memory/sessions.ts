import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { codingTools, dream } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { start } from "../kit.ts";

export const bash = (command, more = {}) => [call("bash", { command, ...more })];

/** One whole session, in which the root makes these moves and then answers. */
export async function work(places, prompt, moves = [], { others, ...options } = {}) {
  const script = { "/root": [...moves, "Done."], ...others };
  const { session, model } = await start(script, { places, tools: codingTools(), permissions: "full", ...options });
  const { text } = await session.run(prompt);
  await session.close();
  return { id: session.id, system: model.requests[0].system, answer: text, heard: model.requests.at(-1).text };
}

export const pagesIn = (folder) =>
  Object.fromEntries(
    readdirSync(folder)
      .filter((name) => name.endsWith(".md"))
      .map((name) => [name, readFileSync(join(folder, name), "utf8")]),
  );

export const forced = async (places, more) => pagesIn((await dream({ ...places, force: true, ...more })).folder);
