/** The board's rules and both protocols hold, by an account that shares no code with the product's. */
import assert from "node:assert/strict";

export function team({ ledger, marks }) {
  const items = new Map();
  const open = new Map();
  const approvedPlans = new Set();
  /** Those that agreed to shut down and have yet to. */
  const leaving = new Set();
  /** Those that have been offered the board since an item last became ready, and have taken nothing. */
  const offered = new Set();

  const isBlocked = ({ blockers }) => blockers.values().some((id) => items.get(id).status !== "completed");
  const reaches = (from, to) =>
    from === to ||
    items
      .get(from)
      .blockers.values()
      .some((id) => reaches(id, to));
  const readyIds = () =>
    [...items].filter(([, item]) => item.status === "pending" && !item.owner && !isBlocked(item)).map(([id]) => id);

  function update({ agent, id, status, owner }) {
    const item = items.get(id);
    const isTaken = status !== "pending" && status !== item.status;
    assert(!isTaken || !isBlocked(item), `#${id} was taken while it was blocked.`);
    assert(!isTaken || item.status !== "completed", `#${id} was taken after it was completed.`);
    assert(!item.owner || `${item.owner}/`.startsWith(`${agent}/`), `${agent} took #${id} from ${item.owner}.`);
    Object.assign(item, { status, owner });
    if (owner === agent) offered.delete(agent);
  }

  function answer({ agent, id, approve }) {
    const request = open.get(id);
    assert(request, `Request ${id} was answered twice.`);
    // A new plan withdraws its author's earlier one.
    assert(
      agent === request.to || (agent === request.agent && !approve),
      `${agent} answered a request to ${request.to}.`,
    );
    open.delete(id);
    if (approve && request.kind === "plan") approvedPlans.add(request.agent);
    if (approve && request.kind === "shutdown") leaving.add(agent);
  }

  function release(agent) {
    for (const item of items.values()) {
      if (item.owner === agent && item.status !== "completed")
        Object.assign(item, { status: "pending", owner: undefined });
    }
  }

  return {
    event(event) {
      const { type, agent, id, stop_reason } = event;
      const wasReady = readyIds();
      if (type === "item_created") items.set(id, { status: "pending", blockers: new Set() });
      if (type === "item_blocked") {
        assert(!reaches(event.by, id), `#${event.by} and #${id} block each other.`);
        items.get(id).blockers.add(event.by);
      }
      if (type === "item_updated") update(event);
      if (type === "team_request") open.set(id, event);
      if (type === "team_response") answer(event);
      if (type === "board_offered") offered.add(agent);
      if (type === "requested") assert(!leaving.has(agent), `${agent} works on after it agreed to shut down.`);
      if (stop_reason === "stopped") leaving.delete(agent);
      if (type === "stopped" || (type === "agent_result" && !["done", "interrupted"].includes(stop_reason)))
        release(agent);
      if (readyIds().some((each) => !wasReady.includes(each))) offered.clear();
    },

    tool({ name, agent, mutates }) {
      const planner = ledger
        .lineOf(agent)
        .find(({ path, job }) => marks.get(job)?.planRequired && !approvedPlans.has(path));
      assert(!mutates || !planner, `${agent} ran ${name} before the plan of ${planner?.path} was approved.`);
    },

    end() {
      assert.equal(leaving.size, 0, `${[...leaving]} agreed to shut down, and didn't.`);
      const idle = ledger.agents.values().find(({ path, spec, result, isStopped }) => {
        const isFree = spec.teammate && (!spec.teammate.plan_required || approvedPlans.has(path));
        return isFree && result?.stop_reason === "done" && !isStopped && !offered.has(path);
      });
      assert(!idle || readyIds().length === 0, `${idle?.path} was never woken for #${readyIds()[0]}.`);
    },
  };
}
