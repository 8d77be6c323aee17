/** The model's side of the work. Each script checks that the contestant really did what the last move asked. */
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { call, type Script, type ScriptRequest, spellOut } from "../src/testing/script.ts";
import { contentsOf } from "./contestants/contents.js";
import type { Job } from "./race.ts";

const READS = 3;
const RESULT_BYTES = 1024;

/** Reads `count` files, one a step, and then makes the moves of `then`. */
export function reading(count: number, bytes: number, then: Script): Script {
  return (request) => {
    const { step } = request;
    if (step > 0 && step <= count) checkResult(request, `${step - 1}.txt`, bytes);
    return step < count ? [call("read", { path: `${step}.txt` })] : then(request);
  };
}

function checkResult({ last }: ScriptRequest, path: string, bytes: number): void {
  assert(last.length >= bytes && last.includes(`end of ${path}`), `Not ${path}: ${last.slice(0, 200)}`);
}

const child = reading(READS, RESULT_BYTES, ({ task }) => ({
  text: `Finished ${task}. ${"All is well. ".repeat(14)}`,
  chunks: 50,
}));

/** Children that the host starts. Each makes three calls with 1 KB results, then answers in 50 chunks. */
export function children(count: number): Job {
  return { script: child, requests: count * (READS + 1), resultBytes: RESULT_BYTES };
}

/** The root starts such children in one step, collects all their answers, and answers. */
export function fanOut(count: number, delayMs = 0): Job {
  const root: Script = ({ step, last }) => {
    const spawn = (n: number) => call("spawn_agent", { message: `job ${n}`, run_in_background: false });
    if (step === 0) return Array.from({ length: count }, (_, n) => spawn(n));
    assert.equal(new Set(last.match(/Finished job \d+/g)).size, count, "Some answers didn't reach the root.");
    return "Done.";
  };
  return {
    requests: children(count).requests + 2,
    resultBytes: RESULT_BYTES,
    async script(request) {
      return { ...spellOut(await (request.task.startsWith("job") ? child : root)(request)), delayMs };
    },
    prepare(workspace) {
      for (let n = 0; n < READS; n++) writeFileSync(join(workspace, `${n}.txt`), contentsOf(`${n}.txt`, RESULT_BYTES));
    },
  };
}

export const oneAnswer: Job = { script: () => "Done.", requests: 1 };
