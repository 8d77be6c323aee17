/** What a seed decides before anything runs: the settings, and each agent's job. */
import { join } from "node:path";
import { call } from "../../src/testing/index.ts";
import { Dice } from "../simulation/dice.ts";
import { EDITS } from "./edits.ts";

/** What checks and set-up write. None of it may reach the checkout or a branch. */
const CHECK_JUNK = "echo JUNK >> shared.txt; echo JUNK > junk.txt; echo JUNK > build/junk; rm -f kept.txt";
const SETUP_JUNK = "echo JUNK > set-up.txt; echo JUNK > build/set-up";

export function planOf(seed, { log }) {
  const dice = new Dice(seed);
  const jobs = new Map();
  const edits = [];

  /** Returns the message that gives an agent these moves. */
  function job(moves) {
    const message = `JOB(${jobs.size})`;
    jobs.set(message, moves);
    return message;
  }

  function editsBy(name) {
    return Array.from({ length: 1 + dice.below(2) }, () => {
      const own = Array.from({ length: 1 + dice.below(2) }, () => {
        const edit = { kind: dice.pick(["line", "line", ...Object.keys(EDITS)]), marker: `M_${name}_${edits.length}` };
        edits.push(edit);
        return EDITS[edit.kind].command(edit.marker);
      });
      const commit = dice.maybe(0.25, "git add -A && git commit -qm Work") ?? [];
      return call("bash", { command: own.concat(commit).join(" && ") });
    });
  }

  /** A check that passes notes the markers that it saw. */
  function checkOf(name) {
    const steps = [
      "seen=$(cat shared.txt files/*)",
      dice.maybe(0.5, CHECK_JUNK),
      dice.maybe(0.3, "sleep 0.1"),
      dice.maybe(0.1, "false"),
      `test ! -e broken-${name}`,
      `echo "$seen" >> ${join(log, `seen-${name}`)}`,
    ];
    return steps.filter(Boolean).join("; ");
  }

  function worker(name, mayDelegate) {
    const check = dice.chance(0.6) ? checkOf(name) : undefined;
    const moves = editsBy(name);
    if (check && dice.chance(0.3)) moves.push(call("bash", { command: `touch broken-${name}` }));
    if (mayDelegate && dice.chance(0.3)) moves.splice(dice.below(moves.length + 1), 0, ...delegate([`${name}_g`]));
    return { message: job(moves), isolation: "worktree", merge: dice.chance(0.7), check };
  }

  function delegate(names, mayDelegate = false) {
    const spawns = names.map((task_name) => ({ task_name, ...worker(task_name, mayDelegate) }));
    const afterwards = ({ task_name: target, merge }) => [
      call("wait_agent", { targets: [target] }),
      dice.chance(merge ? 0.2 : 0.7) && call("merge_agent", { target }),
      dice.chance(0.2) && call("followup_task", { target, message: job(editsBy(target)) }),
    ];
    return [...spawns.map((input) => call("spawn_agent", input)), ...spawns.flatMap(afterwards).filter(Boolean)];
  }

  function node(name) {
    const { message, ...rest } = worker(name, false);
    return [name, { prompt: message, ...rest, merge: true, retries: 1, timeout: dice.maybe(0.7, 0.3, 0.6, 1, 2) }];
  }

  const children = ["a", "b", "c"].slice(0, 2 + dice.below(2));
  return {
    seed,
    jobs,
    edits,
    prompt: job(delegate(children, true)),
    nodes: dice.chance(0.4) ? Object.fromEntries(["m", "n"].slice(dice.below(2)).map(node)) : undefined,
    followUps: new Map(children.map((name) => [`/root/${name}`, job(editsBy(name))])),
    fixers: children.filter(() => dice.chance(0.7)),
    hasLargeFolder: dice.chance(0.4),
    kills: dice.pick([0, 0, 1, 2]),
    options: {
      permissions: dice.maybe(0.4, "full"),
      maxRunning: dice.maybe(0.5, 1, 2),
      worktreeSetup: dice.maybe(0.2, SETUP_JUNK),
      allow: [`edit(${log}/**)`],
    },
    hasManyFiles: dice.chance(0.1),
  };
}
