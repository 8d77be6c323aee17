import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { readSession, removeSession } from "../../src/index.ts";
import { accountOf } from "./account.ts";
import { checkBranches, checkFiles, checkRemoved } from "./checks.ts";
import { live } from "./life.ts";
import { planOf } from "./plan.ts";
import { abortRebase } from "./user.ts";
import { World } from "./world.ts";

const PATIENCE_MS = 120_000;
const COMPILE_CACHE = join(import.meta.dirname, "../../node_modules/.cache/cli-tests");

/** Runs a seed's job to its end. Real timing varies, so a failure comes with its trace, and its folder is kept. */
export async function simulate(seed, count = (_name) => {}) {
  const world = new World(realpathSync(mkdtempSync(join(tmpdir(), "covey-merging-"))));
  const plan = planOf(seed, world);
  world.create(plan);
  let events = [];
  try {
    try {
      await liveThrough(world, plan);
    } finally {
      using stored = readSession("last", world.places);
      events = [...stored.events()];
    }
    abortRebase(world);
    for (const name of exercisedBy(plan, events, world.notes)) count(name);
    const account = accountOf(events, plan, world);
    checkFiles(world, plan, account);
    checkBranches(world, account);
    await removeSession("last", world.places);
    checkFiles(world, plan, account);
    checkBranches(world, account);
    checkRemoved(world, account);
  } catch (failure) {
    return { failure, folder: world.top, trace: [...events, ...world.notes].sort((a, b) => a.seq - b.seq) };
  }
  rmSync(world.top, { recursive: true });
  return {};
}

async function liveThrough(world, plan) {
  for (let life = 0; life < plan.kills; life++) {
    const args = [join(import.meta.dirname, "victim.ts"), world.top, plan.seed, life];
    const env = { ...world.env, NODE_COMPILE_CACHE: COMPILE_CACHE };
    const child = spawn(process.execPath, args, { env, stdio: ["ignore", "ignore", "pipe"], timeout: PATIENCE_MS });
    const [stderr, [code, signal]] = await Promise.all([text(child.stderr), once(child, "close")]);
    if (code === 0) return;
    assert.equal(signal, "SIGKILL", `The process failed or hung: ${code ?? signal}. ${stderr}`);
  }
  const hung = once(AbortSignal.timeout(PATIENCE_MS), "abort").then(() => assert.fail("The job hangs."));
  await Promise.race([live(world, plan, plan.kills), hung]);
}

function* exercisedBy({ options, hasLargeFolder, hasManyFiles }, events, notes) {
  yield `seed in ${options.permissions ?? "default"} mode${hasLargeFolder ? ", with a large ignored folder" : ""}`;
  if (hasManyFiles) yield "seed with many tracked files";
  for (const { action } of notes) if (action) yield action;
  for (const { type, undone, stop_reason, agent, status, body } of events) {
    if (type === "merged")
      yield undone ? "merge undone" : `merge into ${agent === "/root" ? "the checkout" : "a worktree"}`;
    if (type === "agent_result" && agent !== "/root") yield `result ${stop_reason}`;
    if (type === "node_ended") yield `node ${status}`;
    if (type === "replied" && JSON.stringify(body).includes("awk")) yield "conflict resolved";
  }
}
