import { setTimeout as pause, setImmediate as settle } from "node:timers/promises";
import * as fc from "fast-check";
import { ACTIONS, decisionOn, run } from "./host.ts";
import { plans } from "./plan.ts";
import { World } from "./world.ts";

/** Many times what the longest plan needs. */
const MOST_TICKS = 20_000;

export async function planOf(seed) {
  return (await fc.sample(plans, { seed, numRuns: 1 }))[0];
}

/** The smallest plan that fast-check finds to fail too. */
export async function shrink(seed) {
  let smallest: unknown;
  const holds = fc.property(plans, async (plan) => {
    const { failure } = await simulate(plan);
    if (failure) smallest = plan;
    return !failure;
  });
  await fc.assert(holds, { seed, numRuns: 1 }).catch(() => {});
  return smallest;
}

/** Plays a plan to its end, or to the first broken promise. */
export async function simulate(plan, count = () => {}) {
  await using world = new World(plan, count);
  try {
    await play(world);
  } catch (error) {
    world.failure ??= error;
  }
  return { failure: world.failure, trace: world.trace };
}

async function play(world) {
  const actions = [...world.plan.actions];
  await world.open();
  run(world, world.mark());
  for (let ticks = 0, since = 0; !world.failure; ticks++) {
    if (ticks > MOST_TICKS) throw new Error("Nothing runs away: the run goes on for ever.");
    await settle();
    const isDue = since++ >= actions[0]?.after;
    if (!isDue && (await proceed(world))) continue;
    const action = actions.shift();
    if (action) {
      since = 0;
      world.count(`host ${action.name}`);
      world.trace.push({ type: `HOST ${action.name}` });
      await ACTIONS[action.name][1](world);
    } else if (world.ledger.suspended) await goOn(world);
    else return world.tell("end");
  }
}

/** Lets the next thing happen. With nothing left, the tree must be at rest. */
async function proceed(world) {
  const { clock, dice, session, ledger, questions } = world;
  const open = session.approvals().find(({ id }) => questions.has(id));
  const decide = () => session.decide(open.id, decisionOn(world, open.id)) ?? true;
  if (open && dice.chance(0.1)) return decide();
  if (clock.tick(dice)) return true;
  if (open) return decide();
  if (!ledger.isQuiet && !ledger.suspended) {
    // The product loads some modules on first use, which takes real time.
    await pause(500);
    if (clock.tick(dice)) return true;
  }
  world.tell("rest");
  return false;
}

/** A spent budget is raised by opening the session again. */
async function goOn(world) {
  if (world.ledger.suspended === "budget") {
    await world.close({ suspend: true });
    await world.open();
  }
  run(world);
}
