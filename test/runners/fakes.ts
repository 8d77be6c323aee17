import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { scratch } from "../kit.ts";

/** Places in which `pi`, `codex` and `agent` are the fake, which plays one list of moves at each start. */
export function fakes(plays, places = scratch()) {
  const { HOME } = places.env;
  const bin = join(HOME, "bin");
  mkdirSync(bin);
  for (const name of ["pi", "codex", "agent"]) {
    const script = `#!/bin/sh\nexec "${process.execPath}" "${join(import.meta.dirname, "fake.js")}" ${name} "$@"\n`;
    writeFileSync(join(bin, name), script, { mode: 0o755 });
  }
  writeFileSync(join(HOME, "plays.json"), JSON.stringify(plays));
  const log = join(HOME, "starts.jsonl");
  const starts = () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n").map(JSON.parse) : []);
  return { places: { ...places, env: { ...places.env, PATH: [bin, "/usr/bin", "/bin"].join(delimiter) } }, starts };
}

export const THREAD = { type: "thread.started", thread_id: "thread-1" };

export const said = (text) => ({ type: "item.completed", item: { id: "m", type: "agent_message", text } });

export const ran = (id, output = "") => ({
  type: "item.completed",
  item: { id, type: "command_execution", command: `echo ${id}`, aggregated_output: output, status: "completed" },
});

export const completed = (input_tokens = 100) => ({
  type: "turn.completed",
  usage: { input_tokens, output_tokens: 0 },
});

export const answer = (text, tokens) => [THREAD, said(text), completed(tokens)];
