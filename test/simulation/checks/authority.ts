/** A tool really runs only where the modes and the tool list that were asked for, and the host's answers, allow it. */
import assert from "node:assert/strict";
import { ROLES } from "../tools.ts";

export function authority({ ledger, marks, plan }) {
  /** The marks of calls that the host allowed once, and the tools that it allowed for the session. */
  const approved = new Set();
  return {
    approved: (what) => approved.add(what),

    tool({ name, agent, mark, mutates, risky }) {
      const { tools } = marks.get(ledger.agents.get(agent)?.job) ?? {};
      assert(!tools || tools.includes(name), `${agent} ran ${name}, which is not among its tools.`);
      if (!mutates) return;
      const modes = ledger
        .lineOf(agent)
        .flatMap(({ spec, job }) => [ROLES.find((role) => role.name === spec.role), marks.get(job)])
        .concat(plan.settings)
        .flatMap((each) => each?.permissions ?? []);
      assert(!modes.includes("read-only"), `${agent} ran ${name} in read-only mode.`);
      const mustAsk = modes.includes("ask") || (risky && modes.includes("workspace"));
      assert(!mustAsk || approved.has(mark) || approved.has(name), `${agent} ran ${name} without approval.`);
    },
  };
}
