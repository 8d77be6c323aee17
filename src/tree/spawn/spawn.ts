/** The one spawn path. Whatever can fail comes before the first event, so a failed spawn leaves nothing behind. */
import { briefingOf } from "../../agent/briefing.ts";
import { checkSchema } from "../../agent/output.ts";
import { checkSpawnOptions } from "../../config/spawn-options.ts";
import { configIn } from "../../core/agent-config.ts";
import { Refusal } from "../../core/errors.ts";
import type { AgentConfig, AgentSpec } from "../../core/events.ts";
import { JUDGE } from "../../core/paths.ts";
import { matches } from "../../core/role.ts";
import type { Origin, Spawned, SpawnParams } from "../../core/spawn.ts";
import { type Agent, childByCall } from "../../core/state.ts";
import { findRole } from "../../roles/listing.ts";
import type { SpawnPlan, SpawnRequest } from "../extensions.ts";
import { extensionFailure, interceptAndAsk } from "../intercept.ts";
import type { Uses } from "../kernel.ts";
import { checkText, followUp, notice, report } from "../mail.ts";
import type { Place } from "../registry.ts";
import type { Tree } from "../tree.ts";
import { type ConfigDeps, narrowest, resolveRole } from "./config.ts";
import { checkKnown } from "./toolbox.ts";

type Deps = ConfigDeps & Uses<"tree">;

/** A request, with what all extensions have added to it. */
type Plan = SpawnRequest & SpawnPlan & Required<Pick<SpawnPlan, "config" | "spec">>;

export function spawn(deps: Deps, origin: Origin, options: SpawnParams): Spawned {
  const { tree } = deps;
  const { parent, owner, call } = origin;
  const earlier = call === undefined ? undefined : childByCall(tree.state, parent.path, call);
  if (earlier) return { path: earlier.path, id: earlier.spec.id, accepted: Promise.resolve(earlier) };

  origin.signal.throwIfAborted();
  const plan = planOf(deps, origin, options);
  const name = options.name || (plan.role && plan.role.name !== "default" ? plan.role.name : "agent");
  const place = tree.registry.hold(origin, name, plan.idLetter ?? "a");
  const { path, id } = place;
  // Siblings of one step fork from its reply, whichever of their calls have been answered by now.
  // An epoch since then has dropped reasoning that doesn't fit the fork's prompt.
  const until = parent.pending?.calls.size ? Math.max(parent.lastReply ?? 0, parent.lastEpoch ?? 0) : tree.state.seq;
  // A question about a supervisor's spawn would need another supervisor.
  const isIntercepted = owner !== JUDGE && tree.extensions.with("beforeSpawn").length > 0;
  const start = (final: Plan) => {
    const commitWith = (more: Partial<AgentSpec>) =>
      commit(tree, final, place, until, { ...more, screened: isIntercepted || undefined });
    return final.prepare?.(place, commitWith) ?? Promise.resolve(commitWith({}));
  };
  const accepted = isIntercepted ? intercepted(deps, plan, place).then(start) : start(plan);
  if (!tree.state.agents.has(path)) tree.track(accepted.finally(() => place[Symbol.dispose]()));
  return { path, id, accepted };
}

function planOf(deps: Deps, origin: Origin, options: SpawnParams): Plan {
  const { tree, setup, toolbox } = deps;
  const { parent } = origin;
  checkSpawnOptions(options);
  checkText(options.message);
  if (options.outputSchema !== undefined) checkSchema(options.outputSchema);
  if (options.forkTurns && parent.spec.fork?.turns === "all") {
    throw new Refusal("You are a fork, and can't fork again. Do the work yourself, or spawn without fork_turns.");
  }
  const role = options.forkTurns === "all" ? undefined : findRole(setup.roles, options.role || "default");
  const request = { origin, options, role };
  const plans = tree.extensions.with("planSpawn").flatMap((extension) => extension.planSpawn(request) ?? []);
  const plan: SpawnPlan = Object.assign({}, ...plans);
  const choices = { ...options, parent, required: toolbox.requiredFor(options) };
  return {
    ...request,
    ...plan,
    config: plan.config ?? (role ? resolveRole(deps, role, parent.spec, choices) : forkConfig(deps, parent, options)),
    spec: (id) => Object.assign({}, ...plans.map((each) => each.spec?.(id))),
  };
}

/** Asks the user's extensions. The child keeps its name, and gets no wider mode than was asked for. */
async function intercepted(deps: Deps, plan: Plan, { id }: Place): Promise<Plan> {
  const { origin, options, role } = plan;
  const { parent: agent, owner, signal } = origin;
  // The question of the host or a task has to outlast the parent's turn.
  const call = owner === agent.path ? (origin.call ?? id) : `${owner} ${origin.call ?? id}`;
  const subject = { agent, call, signal, value: options, tool: "spawn_agent", isUnique: true };
  const { value, changedBy } = await interceptAndAsk(deps.tree, "beforeSpawn", subject);
  signal.throwIfAborted();
  if (changedBy.length === 0) return plan;
  try {
    checkSpawnOptions(value);
    const permissions = narrowest(narrowest(role?.permissions, options.permissions), value.permissions);
    return planOf(deps, origin, { ...value, permissions, planRequired: options.planRequired || value.planRequired });
  } catch (error) {
    throw extensionFailure(changedBy.join(" and "), error);
  }
}

function commit(tree: Tree, plan: Plan, place: Place, until: number, more: Partial<AgentSpec>): Agent {
  using _place = place;
  const { origin, options } = plan;
  const { owner, call, reports = [], labels } = origin;
  const spec: AgentSpec = {
    id: place.id,
    owner,
    call,
    ...plan.config(),
    budget: options.tokenBudget ?? Math.floor(tree.budget.left / 4),
    fork: options.forkTurns ? { until, turns: options.forkTurns } : undefined,
    output_schema: options.outputSchema,
    check: options.check || undefined,
    check_env: options.checkEnv,
    ...plan.spec(place.id),
    ...more,
  };
  tree.record(place.path, { type: "spawned", spec });
  const agent = tree.registry.find(place.path);
  const added = tree.extensions.with("briefing").flatMap((extension) => extension.briefing(agent));
  const briefing = briefingOf(spec, added);
  if (briefing) notice(tree, agent, briefing);
  for (const each of reports) report(tree, agent, each);
  followUp(tree, owner, agent, options.message, { labels });
  return agent;
}

/** An exact fork sends its parent's very request, so it can differ only in what is enforced at dispatch. */
function forkConfig(
  { setup, prompts }: ConfigDeps,
  parent: Agent,
  options: SpawnParams,
): () => AgentConfig & Pick<AgentSpec, "tools"> {
  const config = configIn(parent.spec);
  const refuse = (problem: string) =>
    new Refusal(
      `An exact fork ${problem}. Call again with fork_turns: "none" or, for a digest of the last turns, use fork_turns: "3".`,
    );
  const differing =
    (options.role && findRole(setup.roles, options.role).name !== config.role && "role") ||
    (options.model && setup.models.get(options.model).id !== config.model && "model") ||
    (options.reasoningEffort && options.reasoningEffort !== config.reasoning && "reasoning effort");
  if (differing) throw refuse(`has your ${differing}, so fork_turns: "all" can't go with another`);
  if (parent.lastReply === undefined || parent.spec.outside || parent.spec.runner) {
    throw refuse(`needs a history that Covey has run, and ${parent.path} has none`);
  }
  const names = options.tools && prompts.at(config.prompt).tools.map(({ name }) => name);
  if (names) checkKnown(options.tools ?? [], names);
  const tools = names?.filter((name) => matches(options.tools, name));
  return () => ({ ...config, tools, permissions: narrowest(config.permissions, options.permissions) });
}
