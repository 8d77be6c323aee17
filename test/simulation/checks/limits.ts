/** Every request fits all its budgets beside those in flight, is charged what it cost, and holds a slot. */
import assert from "node:assert/strict";
import { HOST, ROOT } from "../ledger.ts";

const isItemDone = ({ type, status }) => type === "item_updated" && status === "completed";

export function limits({ ledger, marks, plan: { settings }, working }) {
  /** By agent. */
  const flights = new Map();
  const steps = new Map();

  /** A child gets the budget that was asked for, or else a quarter of what the run has left. */
  function allot({ agent, from, body }) {
    const spent = from === HOST && ledger.isQuiet ? 0 : ledger.run.tokens;
    const due = marks.get(body).budget ?? Math.floor((ledger.budget - spent) / 4);
    const { budget } = ledger.agents.get(agent);
    assert.equal(budget, due, `${agent} has a budget of ${budget}, not ${due}.`);
  }

  function reserve({ agent, estimate }) {
    assert(!flights.has(agent), `${agent} has two requests open.`);
    const ceilings = ledger.lineOf(agent).map(({ path, budget, tokens }) => ({
      path,
      left: path === ROOT ? ledger.budget - ledger.run.tokens : budget - tokens,
    }));
    // Its output cap shows only once the model has the request.
    const flight = { agent, estimate, cost: estimate, ceilings };
    flights.set(agent, flight);
    flight.company = [...flights.values()];
  }

  function settle({ type, agent, tokens, usage }) {
    const { request, estimate } = flights.get(agent);
    flights.delete(agent);
    if (type === "request_ended" && (!usage || usage.estimated)) return;
    const { input_tokens, cached_input_tokens, output_tokens } = request.usage;
    const billed = input_tokens - cached_input_tokens * 0.9 + output_tokens;
    assert(Math.abs(tokens - billed) <= 1, `${agent} was billed ${billed} tokens, and charged ${tokens}.`);
    assert(input_tokens <= estimate, `${agent} reserved ${estimate} tokens for an input of ${input_tokens}.`);
  }

  return {
    event(event) {
      const { type, agent } = event;
      if (type === "mail" && event.kind === "task" && agent !== ROOT && !ledger.agents.get(agent).job) allot(event);
      if (type === "requested") reserve(event);
      if (type === "request_ended" && flights.get(agent).request?.usage) {
        assert(event.tokens > 0, `A request of ${agent} was billed, and not charged.`);
      }
      if (type === "replied" || type === "request_ended") settle(event);
      if (type === "agent_result") assert(!flights.has(agent), `${agent} ended with a request that isn't charged.`);
      if (type === "turn_ended" || type === "agent_result" || isItemDone(event)) steps.delete(agent);
      if (type === "replied") steps.set(agent, (steps.get(agent) ?? 0) + 1);
      assert(!(steps.get(agent) > settings.maxSteps), `${agent} passed --max-steps.`);
      if (type !== "spawned") return;
      assert(agent.split("/").length - 2 <= settings.maxDepth, `${agent} is past --max-depth.`);
      assert(event.spec.owner === HOST || ledger.run.agents < settings.maxAgents, `${agent} is past --max-agents.`);
    },

    request({ agent, request }) {
      const flight = flights.get(agent);
      assert(flight, `${agent} made a request that the journal doesn't have.`);
      assert(!ledger.suspended, `${agent} made a request in a suspended session.`);
      Object.assign(flight, { request, cost: flight.estimate + request.maxOutputTokens });
      for (const { path, left } of flight.ceilings) {
        const below = flight.company.filter((each) => `${each.agent}/`.startsWith(`${path}/`));
        const cost = below.reduce((sum, each) => sum + each.cost, 0);
        assert(cost <= left, `Requests in flight may cost ${cost} tokens, and the budget of ${path} has ${left}.`);
      }
    },

    work() {
      const live = working.values().filter(({ agent, signal }) => agent !== ROOT && !signal.aborted);
      const agents = new Set(live.map(({ agent }) => agent));
      assert(agents.size <= settings.maxRunning, `${[...agents]} work at once, past --max-running.`);
    },
  };
}
