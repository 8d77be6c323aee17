/** One process's part of a job. The user, the host and the kill each pick their moments by the journal's events. */
import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import { codingTools, openSession, Refusal } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { Dice } from "../simulation/dice.ts";
import { scriptOf } from "./model.ts";
import { abortRebase, USER } from "./user.ts";

/** How likely something is to happen at an event, by its type or its merge step. */
const MOMENTS = {
  worktree_planned: 0.1,
  tool_started: 0.03,
  queued: 0.1,
  combining: 0.15,
  checking: 0.25,
  applying: 0.3,
  merged: 0.25,
  agent_result: 0.2,
};
const MOST_ACTIONS = 8;

const HOST = {
  interrupt: [2, (agent) => agent.interrupt()],
  stop: [1, (agent) => agent.stop()],
  "follow up": [2, (agent, { followUps }) => agent.followUp(followUps.get(agent.path))],
  merge: [3, (agent) => agent.merge()],
  "merge unchecked": [1, (agent) => agent.merge({ skipCheck: true })],
  undo: [2, (agent) => agent.undoMerge()],
  "undo and merge again": [1, (agent) => agent.undoMerge().then(() => agent.merge())],
};

/** All lives but the last are to be killed. */
export async function live(world, plan, life) {
  const dice = new Dice(`${plan.seed} life ${life}`);
  const model = scriptedModel(scriptOf(plan), { record: false });
  const resume = life > 0 ? "last" : undefined;
  await using session = await openSession({
    ...world.places,
    ...plan.options,
    model,
    tools: codingTools(),
    discover: false,
    resume,
  });
  const [users, hosts] = [dice.bagOf(USER), dice.bagOf(HOST)];
  const actions = [];
  let seq = 0;

  function asUser() {
    if (abortRebase(world)) return world.note({ seq, action: "abort a rebase" });
    const action = dice.pick(users);
    world.note({ seq, action, ...USER[action][1]({ world, plan, dice, marker: `U_${world.notes.length}` }) });
  }

  async function asHost(path) {
    const children = session.agents().filter((agent) => /^\/root\/[^/]+$/.test(agent.path));
    const agent = (dice.chance(0.7) && children.find((each) => each.path === path)) || dice.pick(children);
    if (!agent) return;
    // A node's attempts make the same edits, so a host that merged two of them would double those itself.
    const isNode = !plan.followUps.has(agent.path);
    const action = dice.pick(isNode ? ["interrupt", "stop"] : hosts);
    world.note({ seq, action, agent: agent.path });
    try {
      await HOST[action][1](agent, plan);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      world.note({ seq, refusal: error.message });
    }
  }

  function kill() {
    world.note({ seq, action: "kill" });
    process.kill(process.pid, "SIGKILL");
  }

  const subscription = session.subscribe((event) => {
    seq = event.seq ?? seq;
    if (!dice.chance(MOMENTS[event.step ?? event.type] ?? 0)) return;
    const isKill = life < plan.kills && dice.chance(0.35);
    if (!isKill && actions.length >= MOST_ACTIONS) return;
    const act = isKill ? kill : dice.pick([asUser, asUser, () => asHost(event.agent)]);
    const action = (dice.chance(0.4) ? Promise.resolve() : pause(dice.below(60))).then(act);
    // It is awaited below.
    action.catch(() => {});
    actions.push(action);
  });

  await Promise.all([
    session.run(resume ? undefined : plan.prompt),
    !resume && plan.nodes && session.runWorkflow("flow.yaml"),
  ]);
  for (let round = 0; round < 2; round++) {
    await Promise.all(actions);
    await asHost();
    await quiet(session);
  }
  subscription[Symbol.dispose]();
  await Promise.all(actions);
  await quiet(session);
  assert.deepEqual(model.rejected, []);
}

const quiet = (session) => Array.fromAsync(session.events());
