/** Each accepted spawn or follow-up gets exactly one result, which goes to all who are owed it. */
import assert from "node:assert/strict";
import { BOARD, HOST, ROOT } from "../ledger.ts";

export function debts({ ledger, plan }) {
  return {
    event({ type, agent, to, stop_reason }) {
      if (type === "requested") assert(ledger.debts.has(agent), `${agent} works, though nobody asked it to.`);
      if (type !== "agent_result") return;
      assert(ledger.debts.has(agent), `${agent} gave a result that it did not owe.`);
      const creditors = [...ledger.debts.get(agent)].filter(
        (each) => each !== BOARD && (agent !== ROOT || each !== HOST),
      );
      assert.deepEqual(to.toSorted(), creditors.sort(), `The result of ${agent} went to [${to}], not [${creditors}].`);
      if (stop_reason === "interrupted" || stop_reason === "stopped") return;
      const child = ledger.debts.keys().find((path) => ledger.agents.get(path).spec.owner === agent);
      assert(!child, `${agent} gave its result before its child ${child}.`);
      assert(!ledger.tasks.values().some((owner) => owner === agent), `${agent} gave its result before its task.`);
    },

    end() {
      if (plan.settings.delivery !== "push") return;
      for (const { path, result, isStopped } of ledger.agents.values()) {
        if (result?.stop_reason !== "done" || isStopped) continue;
        // A stop wakes nobody in the subtree that it ends.
        const isNews = (letter) => letter.type !== "mail" && letter.stop_reason !== "stopped";
        const unread = ledger.mailboxOf(path).values().find(isNews);
        assert(!unread, `Result ${unread?.seq} never woke ${path}.`);
      }
    },
  };
}
