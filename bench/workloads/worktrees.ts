/** The main job in a large repository: children in worktrees that each search, edit, run a command and merge. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { call, type Move, type Script, toFullMove } from "../../src/testing/script.ts";
import { builtCommit } from "../contestants/built-commit.ts";
import { COVEY_COMMAND, commandAt } from "../contestants/index.ts";
import { type Contestant, type Job, median, type Places, run, type Sample, scratch } from "../race.ts";
import type { Row, Workload } from "../report.ts";

const BASELINE = "f3dc7aa";
const FILES_A_FOLDER = 10;
/** Two requests of the root and four for each of two waves of children make 1.6 s. */
const LATENCY_MS = 160;
const MODEL_SECONDS = 1.6;
const RUNS = ["first run", "second run"];

/** What one child does. It changes the number that a file exports, which counts the runs so far. */
interface Change {
  path: string;
  before: string;
  after: string;
}

export const worktrees: Workload = async ({ quick, rounds, baseline, ...sizes }) => {
  const { files = quick ? 1000 : 20_000, children = 24 } = sizes;
  assert(children <= files, "Each child needs a file of its own.");
  const old = resolve(baseline ?? builtCommit(BASELINE), "bin/covey.js");
  const contestants: Record<string, (changes: Change[]) => Contestant> = {
    covey: () => commandAt(COVEY_COMMAND, "run", "Start."),
    [BASELINE]: () => commandAt(old, "run", "Start."),
    floor,
  };

  const samples: (Sample & { who: string; when: string })[] = [];
  for (let round = 0; round < rounds; round++) {
    for (const [who, contestant] of Object.entries(contestants)) {
      using places = scratch();
      generate(places, files);
      for (const [past, when] of RUNS.entries()) {
        const changes = Array.from({ length: children }, (_, n) => changeOf(Math.floor((n * files) / children), past));
        samples.push({ who, when, ...(await run(contestant(changes), jobOf(changes, places), places)) });
        git(places, "commit", "-qam", when);
      }
    }
  }

  const rowOf = (when: string, measure: "wall" | "cpu"): Row => {
    const of = (who: string) =>
      median(samples.filter((each) => each.who === who && each.when === when).map((each) => each[measure]));
    const size = `${children} children merge in ${files.toLocaleString("en")} files`;
    return {
      name: `${size}, ${when}: ${measure === "wall" ? "wall time" : "CPU"}`,
      unit: "s",
      covey: of("covey"),
      others: { [BASELINE]: of(BASELINE), floor: of("floor") },
      target: measure === "wall" ? { most: 1 / 3, of: BASELINE } : undefined,
    };
  };
  return RUNS.flatMap((when) => [rowOf(when, "wall"), rowOf(when, "cpu")]);
};

function jobOf(changes: Change[], places: Places): Job {
  const names = changes.map((_, n) => `child_${n}`);
  const spawns = names.map((task_name) =>
    call("spawn_agent", { task_name, message: "Change your file.", isolation: "worktree", merge: true }),
  );
  const root: Move[] = [spawns, [call("wait_agent", { targets: names })]];
  const move: Script = ({ agent, step, last }) => {
    const change = changes[names.indexOf(agent.replace("/root/", ""))];
    if (!change) return root[step] ?? "Done.";
    const { path, before, after } = change;
    const steps: [expected: string, move: Move][] = [
      ["", [call("grep", { pattern: before })]],
      [path, [call("edit", { path, old_text: before, new_text: after })]],
      ["Edited", [call("bash", { command: `head -n 1 ${path}` })]],
      [after, "Changed."],
    ];
    const [expected, next] = steps[step] ?? assert.fail(`${agent} was sent back: ${last}`);
    assert(last.includes(expected), `${agent} expected "${expected}": ${last}`);
    return next;
  };
  return {
    script: async (request) => ({ ...toFullMove(await move(request)), delayMs: LATENCY_MS }),
    check() {
      const added = git(places, "diff", "--unified=0").match(/(?<=^\+)export.*/gm) ?? [];
      assert.deepEqual(added.sort(), changes.map(({ after }) => after).sort(), "The changes that arrived");
      assert.equal(git(places, "ls-files", "--others"), "", "Files were left in the checkout.");
    },
  };
}

/** The model's time, and then the same work by plain git in the checkout itself, with no isolation. */
function floor(changes: Change[]): Contestant {
  const work = changes.map(
    ({ path, before, after }) => `git grep '${before}'; perl -pi -e 's/${before}/${after}/' ${path}; head -n 1 ${path}`,
  );
  return () => ({ command: ["bash", "-ec", [`sleep ${MODEL_SECONDS}`, ...work].join("\n")], env: {} });
}

function changeOf(file: number, past: number): Change {
  const folder = Math.floor(file / FILES_A_FOLDER);
  const line = (runs: number) => `export const runs${file} = ${runs};`;
  return { path: `packages/p${folder % 40}/src/m${folder}/f${file}.js`, before: line(past), after: line(past + 1) };
}

/** A packed repository whose files all differ, and are between 1 and 5 KB long. */
function generate(places: Places, files: number): void {
  for (let file = 0; file < files; file++) {
    const { path, before } = changeOf(file, 0);
    const body = Array.from(
      { length: 15 + (file % 60) },
      (_, n) => `export function scale${file}By${n}(value) {\n  return value * ${file * n};\n}\n`,
    );
    const target = join(places.workspace, path);
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, [before, ...body].join("\n"));
  }
  git(places, "init", "-qb", "main");
  git(places, "add", "-A");
  git(places, "commit", "-qm", "First");
  git(places, "repack", "-adq");
}

function git({ workspace, home }: Places, ...args: string[]): string {
  const settings = ["user.name=Covey", "user.email=covey@localhost", "gc.auto=0"].flatMap((each) => ["-c", each]);
  const env = { PATH: process.env.PATH, HOME: home };
  return execFileSync("git", [...settings, ...args], { cwd: workspace, env, encoding: "utf8" });
}
