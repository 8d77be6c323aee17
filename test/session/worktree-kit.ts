/** Sessions whose children each run one command in a worktree. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { repository, start } from "../kit.ts";

export const MERGED = { isolation: "worktree", merge: true };

/** More files than a worktree copies. */
export const PACKAGES = Object.fromEntries(Array.from({ length: 520 }, (_, index) => [`node_modules/p/${index}`, ""]));

export const bash = (command, more = {}) => call("bash", { command, ...more });

/** Runs each job that begins with `$ ` as a command, and answers with what it last heard. */
export function obedient({ last }) {
  const command = /^\$ (.*)/m.exec(last)?.[1];
  return command ? [bash(command)] : last;
}

export async function open({ places = repository({ f: "first\n" }), script = {}, ...options } = {}) {
  const started = await start(
    { "*": obedient, ...script },
    { places, tools: codingTools(), permissions: "full", ...options },
  );
  const { session } = started;
  return {
    ...started,
    child: (name, command, more = {}) => session.spawn({ name, message: `$ ${command}`, ...MERGED, ...more }),
    /** A file of the checkout, if it exists. */
    read: (path) => (existsSync(join(places.cwd, path)) ? readFileSync(join(places.cwd, path), "utf8") : undefined),
  };
}
