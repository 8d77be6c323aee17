/** The job: children in worktrees each make a change, which merges if the check passes. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { byAgent, type Call, call, startModelServer } from "../../src/testing/index.ts";
import { writeFiles } from "../kit.ts";
import { mustRun, run } from "./user.ts";

const COMMAND = join(import.meta.dirname, "../../bin/covey.js");

export const edit = (path, old_text, new_text) => call("edit", { path, old_text, new_text });
export const write = (path, content) => call("write", { path, content });
export const bash = (command) => call("bash", { command });
export const append = (path, line) => bash(`cat >> ${path} <<'END'\n${line}\nEND`);

/** Makes a child's change in the checkout itself, without Covey. */
export async function makeByHand(user, change: Call[]) {
  for (const { name, input } of change) {
    if (name === "bash") await mustRun(user, input.command);
    else if (name === "write") writeFiles(user.cwd, { [input.path]: input.content });
    else {
      const parts = readFileSync(join(user.cwd, input.path), "utf8").split(input.old_text);
      assert.equal(parts.length, 2, `${input.path} must have this once: ${input.old_text}`);
      writeFiles(user.cwd, { [input.path]: parts.join(input.new_text) });
    }
  }
}

/**
 * Runs the built command with a child for each of `changes`, and returns their results by the same names.
 * `meanwhile` runs when all have made their changes, before any is checked.
 */
export async function runJob(user, { changes, check, flags = [], meanwhile, command = COMMAND }) {
  const names = Object.keys(changes);
  const changed = Object.fromEntries(names.map((name) => [name, Promise.withResolvers()]));
  const ready = meanwhile && Promise.all(names.map((name) => changed[name].promise)).then(meanwhile);
  const spawn = (task_name) =>
    call("spawn_agent", { task_name, message: "Make your change.", isolation: "worktree", merge: true, check });
  // A child that blames the check isn't sent back, which saves two runs. It repeats what the tools said, for a failed test.
  const answer = ({ last }) => `Check at fault: if it fails. The tools said: ${last}`;
  const childOf = (name) => {
    const finish = async (request) => {
      changed[name].resolve();
      await ready;
      return answer(request);
    };
    return [`/root/${name}`, [changes[name], finish]];
  };
  const root = [names.map(spawn), [call("wait_agent", { targets: names })], "Done."];
  await using server = await startModelServer(byAgent({ "/root": root, ...Object.fromEntries(names.map(childOf)) }));

  const model = ["--model", "compatible/m", "--base-url", server.url];
  const { code, stdout, output } = await run(
    user,
    process.execPath,
    command,
    "run",
    "Go.",
    "--json",
    ...model,
    ...flags,
  );
  assert.equal(code, 0, output);
  assert.deepEqual(server.rejected, []);
  const events = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  const resultOf = (name) =>
    events.findLast(({ type, agent }) => type === "agent_result" && agent === `/root/${name}`) ??
    assert.fail(`${name} has no result: ${server.requests.at(-1).text}`);
  return Object.fromEntries(names.map((name) => [name, resultOf(name)]));
}
