/** The scripted model's moves. Each table row is `[weight, move]`; a new tool needs only a new row. */
import { dirname } from "node:path/posix";
import { sleep } from "../../src/core/abort.ts";
import { call } from "../../src/testing/index.ts";

export const SCHEMA = { type: "object", required: ["answer"], properties: { answer: { type: "string" } } };

const CALLS = {
  spawn: [
    8,
    (world) => {
      const { dice } = world;
      const options = {
        task_name: dice.pick(["a", "b", "c"]),
        run_in_background: dice.maybe(0.25, false),
        fork_turns: dice.maybe(0.25, "all", "all", "2"),
        agent_type: dice.maybe(0.15, "looker", "careful"),
        tools: dice.maybe(0.1, ["look", "spawn_agent", "wait_agent"]),
        token_budget: dice.maybe(0.3, 500, 3000, 6000, 20_000),
        output_schema: dice.maybe(0.15, SCHEMA),
      };
      return call("spawn_agent", {
        message: world.mark({ tools: options.tools, budget: options.token_budget }),
        ...options,
      });
    },
  ],
  send: [3, (world) => call("send_message", { target: world.anyone(), message: world.mark() })],
  followUp: [
    3,
    (world) => {
      const token_budget = world.dice.maybe(0.2, 4000, 30_000);
      return call("followup_task", { target: world.anyone(), message: world.mark(), token_budget });
    },
  ],
  // These two tie cycles of waits that close only later, which single calls seldom do.
  askUp: [
    1,
    (world, agent) => [
      ...[dirname(agent), world.anyone()].map((target) => call("followup_task", { target, message: world.mark() })),
      ...[call("wait_agent"), call("wait_agent")],
    ],
  ],
  waitUp: [1, (world, agent) => call("wait_agent", { targets: [dirname(agent), world.anyone()] })],
  waitAny: [3, ({ dice }) => call("wait_agent", { timeout_ms: dice.maybe(0.3, 0, 10, 1000) })],
  waitFor: [
    3,
    (world, agent) => {
      const targets = [world.anyone(agent), world.dice.maybe(0.4, world.anyone(), world.anyTask())].filter(Boolean);
      return call("wait_agent", { targets, timeout_ms: world.dice.maybe(0.3, 0, 10, 1000) });
    },
  ],
  interrupt: [1, (world, agent) => call("interrupt_agent", { target: world.anyone(agent) })],
  stop: [1, (world, agent) => call("task_stop", { task_id: world.dice.pick([world.anyTask(), world.anyone(agent)]) })],
  look: [2, (world) => call("look", { mark: world.mark(), size: world.dice.pick([10, 10, 4000]) })],
  change: [3, (world) => call("change", { mark: world.mark(), risky: world.dice.chance(0.4) })],
  job: [2, (world) => call("job", { mark: world.mark(), background: world.dice.chance(0.6) })],
  list: [1, ({ dice }) => call(dice.pick(["list_agents", "task_list"]))],
  nonsense: [1, ({ dice }) => dice.pick([call("no_such_tool"), call("change", "{oops"), call("wait_agent", "[]")])],
};

const anyItem = ({ dice, ledger }) => 1 + dice.below(ledger.items || 1);
const someItems = (world) => world.dice.maybe(0.3, [anyItem(world)]);

const TEAM_CALLS = {
  hire: [
    10,
    (world) => {
      const planRequired = world.dice.chance(0.4);
      return call("spawn_agent", {
        message: world.mark({ planRequired }),
        task_name: "t",
        teammate: true,
        plan_required: planRequired,
      });
    },
  ],
  create: [
    6,
    (world) =>
      call("board_create", {
        title: "Item",
        owner: world.dice.maybe(0.3, world.anyone()),
        blocked_by: someItems(world),
      }),
  ],
  update: [
    8,
    (world) => {
      const status = world.dice.maybe(0.8, "in_progress", "in_progress", "completed", "completed", "pending");
      const owner = world.dice.maybe(0.15, "", world.anyone());
      return call("board_update", { id: anyItem(world), status, owner, add_blocks: someItems(world) });
    },
  ],
  request: [
    6,
    (world, agent) => {
      const teammates = [...world.ledger.agents.values()].filter(({ spec }) => spec.teammate);
      const target = world.dice.pick(teammates)?.path ?? agent;
      const kind = world.ledger.agents.get(agent).spec.teammate?.plan_required ? "plan_request" : "shutdown_request";
      return call("send_message", { target, message: world.mark(), kind });
    },
  ],
  respond: [
    8,
    (world, agent) => {
      const { dice, ledger } = world;
      const own = ledger.requests.findLast(({ to }) => to === agent);
      const { id = "none", kind = "plan" } = (dice.chance(0.8) && own) || dice.pick(ledger.requests) || {};
      const answer = { kind: `${kind}_response`, request_id: id, approve: dice.chance(0.6) };
      return call("send_message", { target: "/root", message: world.mark(), ...answer });
    },
  ],
};

const FAULTS = {
  serverError: [3, () => ({ error: { status: 500 } })],
  outage: [
    2,
    (world) => {
      world.downUntil = world.clock.now() + world.dice.pick([1000, 30_000, 700_000]);
      return { error: { status: 503 } };
    },
  ],
  rateLimit: [2, ({ dice }) => ({ error: { status: 429, retryAfter: dice.maybe(0.5, 0, 1) } })],
  quota: [2, () => ({ error: { status: 402 } })],
  badRequest: [1, () => ({ error: { status: 400 } })],
  overflow: [2, () => ({ error: { status: 413 } })],
  brokenStream: [1, (world) => ({ text: world.mark(), streamError: "The stream broke." })],
  silence: [1, (world) => ({ text: world.mark(), hang: true })],
  unfinished: [1, (world) => ({ text: world.mark(), finish: "none" })],
  cutOff: [2, (world) => ({ text: world.mark(), calls: [call("change", { mark: world.mark() })], finish: "length" })],
  empty: [1, () => ({ text: "" })],
};

export function scriptOf(world) {
  let moves = world.plan.moves;
  const calls = { ...CALLS, ...(world.plan.settings.team && TEAM_CALLS) };
  const players = { call: playerOf(world, "call", calls), fault: playerOf(world, "fault", FAULTS) };
  return async (request) => {
    const isSummary = request.tools.length === 0;
    const agent = isSummary ? world.ledger.pathOf(request.cacheKey) : askerOf(request);
    const exchange = { agent, request, isSummary };
    world.tell("request", exchange);
    using _work = world.work(agent, request.signal);
    await sleep(world.delay(), world.clock, request.signal);
    return choose(world, exchange, moves-- > 0 && players);
  };
}

function playerOf(world, kind, table) {
  const bag = world.dice.bagOf(table);
  return (agent) => {
    const due = table.respond && dueFrom(world, agent);
    const name = due && world.dice.chance(0.5) ? due : world.dice.pick(bag);
    world.count(`${kind} ${name}`);
    return table[name][1](world, agent);
  };
}

/** Left to chance alone, a protocol would seldom reach its end. */
function dueFrom({ ledger }, agent) {
  const { spec, path } = ledger.agents.get(agent);
  if (ledger.requests.some(({ to, isAnswered }) => to === agent && !isAnswered)) return "respond";
  if (spec.teammate?.plan_required && !ledger.requests.some((request) => request.agent === path)) return "request";
  return undefined;
}

/** With no `play`, it only answers. */
function choose(world, { agent, isSummary }, play) {
  const { dice, plan, ledger } = world;
  if (world.clock.now() < world.downUntil) return { error: { status: 503 } };
  if (play && dice.chance(ledger.agents.size === 1 ? plan.faultRate / 4 : plan.faultRate)) return play.fault(agent);
  if (isSummary) return "A summary that keeps nothing.";
  const reasoning = dice.maybe(0.3, "Thinking.");
  if (play && dice.chance(ledger.agents.size === 1 ? 0.95 : 0.7)) {
    // Some servers number the calls of each reply from zero.
    const isNumbered = dice.chance(0.1);
    const calls = Array.from({ length: 1 + dice.below(3) }, () => play.call(agent)).flat();
    return { reasoning, calls: isNumbered ? calls.map((each, index) => ({ ...each, id: `call_${index}` })) : calls };
  }
  const answer = world.mark({ isAnswer: true });
  if (ledger.agents.get(agent).spec.output_schema && dice.chance(0.6)) return JSON.stringify({ answer });
  // A long answer is cut by a small output cap, or else saved to a file.
  const padding = dice.maybe(0.04, "字".repeat(600), "x".repeat(17_000)) ?? "";
  return { reasoning, text: `${answer}${padding}${END}` };
}

/** Ends each plain answer, so that one that was cut short can be told from a whole one. */
export const END = " That is all.";

/** Forks share a cache key, so the asker is read from the text: its latest task, or else its summary. */
function askerOf({ messages: [first, ...rest] }) {
  const taskIn = ({ role, text }) =>
    role === "user" && [...text.matchAll(/^<task agent="(.*?)"/gm)].map(([, path]) => `/${path}`).at(-1);
  const summarised = /^# Your history was replaced/m.test(first.text) && /^You are (\/\S+)\.$/m.exec(first.text)?.[1];
  return rest.map(taskIn).findLast(Boolean) || summarised || taskIn(first) || "/root";
}
