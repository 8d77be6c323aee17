/** What the program around the session does, at any moment. Each row is `[weight, action]`. */
import { sleep } from "../../src/core/abort.ts";
import { SCHEMA } from "./model.ts";

export const ACTIONS = {
  prompt: [2, (world) => run(world, world.mark())],
  send: [2, (world) => mail(world, "send")],
  followUp: [2, (world) => mail(world, "followUp", { tokenBudget: world.dice.maybe(0.2, 4000, 30_000) })],
  spawn: [
    2,
    (world) => {
      const { dice } = world;
      const permissions = dice.maybe(0.3, "read-only", "ask", "full");
      const options = { forkTurns: dice.maybe(0.3, "all", 1), outputSchema: dice.maybe(0.2, SCHEMA), permissions };
      world.attempt(async (session) => {
        const handle = session.spawn({ message: world.mark({ permissions }), name: "h", ...options });
        if (dice.chance(0.5)) await handle.wait();
      });
    },
  ],
  waitAny: [
    1,
    (world) =>
      world.attempt(
        (session) => session.waitAny({ timeoutMs: world.dice.maybe(0.5, 10) }),
        (result) => result && world.tell("collected", result),
      ),
  ],
  interrupt: [2, (world) => world.attempt((session) => session.agent(world.anyone()).interrupt())],
  stop: [1, (world) => world.attempt((session) => session.agent(world.anyone()).stop())],
  background: [1, (world) => world.session.background()],
  crash: [4, (world) => comeBack(world, world.crash())],
  suspend: [1, (world) => comeBack(world, world.close({ suspend: true }))],
  close: [1, (world) => comeBack(world, world.close())],
};

export function run(world, prompt) {
  const since = world.session?.state.seq;
  world.attempt(
    (session) => session.run(prompt),
    (result) => {
      if (prompt) world.tell("accepted", prompt);
      world.tell("ran", { ...result, since });
    },
  );
}

/** Answers after a while, or leaves the question open for `session.decide`. */
export function approverOf(world) {
  return async (question) => {
    world.questions.set(question.id, question);
    if (world.dice.chance(0.3)) return undefined;
    await sleep(world.delay(), world.clock, question.signal);
    return decisionOn(world, question.id);
  };
}

export function decisionOn(world, id) {
  const verdict = world.dice.pick(["once", "once", "session", "deny"]);
  const { tool, input } = world.questions.get(id);
  if (verdict !== "deny") world.tell("approved", verdict === "once" ? input.mark : tool);
  return { verdict };
}

function mail(world, method, options) {
  const mark = world.mark();
  world.attempt(
    (session) => session.agent(world.anyone())[method](mark, options),
    () => world.tell("accepted", mark),
  );
}

/** The session sometimes stays suspended for a while, so that other actions meet it in that state. */
async function comeBack(world, gone) {
  await gone;
  await world.open();
  if (world.dice.chance(0.8)) run(world);
}
