/** Once nothing is left to schedule, the tree is quiet or suspended, and every call of the host has returned. */
import assert from "node:assert/strict";

export function progress(world) {
  const { ledger, unanswered, working } = world;
  return {
    rest() {
      const stuck = world.session.agents().filter(({ path }) => ledger.debts.has(path));
      const list = stuck.map(({ path, activity }) => `${path} (${activity})`).join(", ");
      assert(ledger.isQuiet || ledger.suspended, `Nothing is scheduled, and these still owe a result: ${list}.`);
      assert(unanswered.size === 0, `The host still waits in ${[...unanswered]}.`);
      assert(working.size === 0, "A request or a tool was left running.");
    },
  };
}
