/** The model's side of the work. Each script checks that the contestant really did what the last move asked. */
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Call, call, type Move, type Script, type ScriptRequest, toFullMove } from "../src/testing/script.ts";
import { contentsOf } from "./contestants/contents.js";
import type { Job } from "./race.ts";

const READS = 3;
const RESULT_BYTES = 1024;

/** The calls of a contestant whose tools differ from Covey's. */
export interface Wording {
  read?(path: string): Call;
  spawn?(jobs: string[]): Move;
  /** For one whose spawn doesn't return the answer. The root repeats this until it has them all. */
  wait?: Move;
}

const readCall = (path: string) => call("read", { path });
const spawnCalls = (jobs: string[]) =>
  jobs.map((message) => call("spawn_agent", { message, run_in_background: false }));

/** Reads `count` files, one a step, and then makes the moves of `then`. */
export function reading(count: number, bytes: number, then: Script, read = readCall): Script {
  return (request) => {
    const { step } = request;
    if (step > 0 && step <= count) checkResult(request, `${step - 1}.txt`, bytes);
    return step < count ? [read(`${step}.txt`)] : then(request);
  };
}

function checkResult({ last }: ScriptRequest, path: string, bytes: number): void {
  assert(last.length >= bytes && last.includes(`end of ${path}`), `Not ${path}: ${last.slice(0, 200)}`);
}

const answer: Script = ({ task }) => ({
  text: `Finished ${/job \d+/.exec(task)}. ${"All is well. ".repeat(14)}`,
  chunks: 50,
});

/** Children that the host starts. Each makes three calls with 1 KB results, then answers in 50 chunks. */
export function children(count: number): Job {
  return { script: reading(READS, RESULT_BYTES, answer), requests: count * (READS + 1), resultBytes: RESULT_BYTES };
}

/** The root starts such children in one step, collects all their answers, and answers. */
export function fanOut(count: number, delayMs = 0, { read, spawn = spawnCalls, wait }: Wording = {}): Job {
  let [childRequests, isDone] = [0, false];
  const child = reading(READS, RESULT_BYTES, answer, read);
  const root: Script = ({ step, text }) => {
    if (step === 0) return spawn(Array.from({ length: count }, (_, n) => `job ${n}`));
    isDone = new Set(text.match(/Finished job \d+/g)).size === count;
    if (isDone) return "Done.";
    return wait && step <= count + 1 ? wait : assert.fail(`Some answers didn't reach the root: ${text.slice(-500)}`);
  };
  return {
    requests: wait ? undefined : count * (READS + 1) + 2,
    resultBytes: RESULT_BYTES,
    async script(request) {
      const isRoot = request.messages.some(({ role, text }) => role === "user" && /^Start\.$/m.test(text.trim()));
      if (!isRoot) childRequests++;
      return { ...toFullMove(await (isRoot ? root : child)(request)), delayMs };
    },
    check() {
      // Without waits, the number of requests proves both.
      if (!wait) return;
      assert(isDone, "The root ended without all answers.");
      assert.equal(childRequests, count * (READS + 1), "The children's requests");
    },
    prepare(workspace) {
      [childRequests, isDone] = [0, false];
      for (let n = 0; n < READS; n++) writeFileSync(join(workspace, `${n}.txt`), contentsOf(`${n}.txt`, RESULT_BYTES));
    },
  };
}

export const oneAnswer: Job = { script: () => "Done.", requests: 1 };
