/** The one spawn path. Whatever can fail comes before the first event, so a failed spawn leaves nothing behind. */

import { posix } from "node:path";
import { briefingOf } from "../../agent/briefing.ts";
import { Refusal } from "../../core/errors.ts";
import type { AgentConfig, AgentSpec } from "../../core/events.ts";
import { matches } from "../../core/role.ts";
import type { Origin, Spawned, SpawnOptions } from "../../core/spawn.ts";
import { type Agent, childByCall } from "../../core/state.ts";
import { castChild } from "../../extensions/programs/config.ts";
import type { Worktree } from "../../extensions/worktrees/worktree.ts";
import { findRole } from "../../roles/listing.ts";
import type { Runtime } from "../../session/runtime.ts";
import { followUp, notice, report } from "../mail.ts";
import { configIn, narrowest } from "./config.ts";
import { checkOptions, checkTeamIsOn } from "./options.ts";
import { checkKnown } from "./toolbox.ts";

const COLOURS = ["cyan", "magenta", "yellow", "green", "blue", "red"];

export function spawn(runtime: Runtime, origin: Origin, given: SpawnOptions): Spawned {
  const { tree, setup } = runtime;
  const { parent, owner, call } = origin;
  const earlier = call === undefined ? undefined : childByCall(tree.state, parent.path, call);
  if (earlier) return { path: earlier.path, id: earlier.spec.id, accepted: Promise.resolve(earlier) };

  origin.signal.throwIfAborted();
  const options = { ...given, teammate: given.teammate || given.planRequired };
  if (options.teammate) checkTeamIsOn(setup.settings);
  checkOptions(parent, options);
  const role = options.forkTurns === "all" ? undefined : findRole(setup.roles, options.role || "default");
  const persona = role ? castChild(runtime, role, parent, options) : castFork(runtime, parent, options);
  const isolation = options.isolation ?? role?.isolation;
  const isRemote = isolation === "remote";
  const isIsolated = isRemote ? runtime.temporal.admit(parent, role, options) : isolation === "worktree";
  if (options.merge && !isIsolated) {
    throw new Refusal('merge needs isolation: "worktree". Without it, a child edits your files directly.');
  }

  const name = options.name || (role && role.name !== "default" ? role.name : "agent");
  const place = tree.registry.hold(origin, name, options.teammate ? "t" : "a");
  const { path, id } = place;
  // Siblings of one step fork from its reply, whichever of their calls have been answered by now.
  // An epoch since then has dropped reasoning that doesn't fit the fork's prompt.
  const until = parent.pending?.calls.size ? Math.max(parent.lastReply ?? 0, parent.lastEpoch ?? 0) : tree.state.seq;

  const commit = (worktree?: Worktree): Agent => {
    using _place = place;
    const colour = COLOURS[tree.state.team.members.length % COLOURS.length] ?? "";
    const spec: AgentSpec = {
      id,
      owner,
      call,
      worktree,
      ...persona(),
      remote: isRemote ? runtime.temporal.placeOf(id) : undefined,
      budget: options.tokenBudget ?? Math.floor(tree.budget.left / 4),
      fork: options.forkTurns ? { until, turns: options.forkTurns } : undefined,
      output_schema: options.outputSchema,
      check: options.check || undefined,
      check_env: options.checkEnv,
      merge: options.merge || undefined,
      teammate: options.teammate ? { colour, plan_required: options.planRequired } : undefined,
    };
    tree.record(path, { type: "spawned", spec });
    const agent = tree.registry.find(path);
    const briefing = briefingOf(spec);
    if (briefing) notice(tree, agent, briefing);
    for (const each of origin.reports ?? []) report(tree, agent, each);
    followUp(tree, owner, agent, options.message, { labels: origin.labels });
    return agent;
  };
  if (!isIsolated) return { path, id, accepted: Promise.resolve(commit()) };

  const accepted = runtime.isolation.create(parent, `${id}-${posix.basename(path)}`, origin.signal, commit);
  tree.track(accepted.finally(() => place[Symbol.dispose]()));
  return { path, id, accepted };
}

/** An exact fork sends its parent's very request, so it can differ only in what is enforced at dispatch. */
function castFork(
  { setup, prompts }: Runtime,
  parent: Agent,
  options: SpawnOptions,
): () => AgentConfig & Pick<AgentSpec, "tools"> {
  const persona = configIn(parent.spec);
  const refuse = (problem: string) =>
    new Refusal(
      `An exact fork ${problem}. Call again with fork_turns: "none" or, for a digest of the last turns, use fork_turns: "3".`,
    );
  const differing =
    (options.role && findRole(setup.roles, options.role).name !== persona.role && "role") ||
    (options.model && setup.models.get(options.model).id !== persona.model && "model") ||
    (options.reasoningEffort && options.reasoningEffort !== persona.reasoning && "reasoning effort");
  if (differing) throw refuse(`has your ${differing}, so fork_turns: "all" can't go with another`);
  if (parent.lastReply === undefined || parent.spec.outside || parent.spec.runner) {
    throw refuse(`needs a history that Covey has run, and ${parent.path} has none`);
  }
  const names = options.tools && prompts.at(persona.prompt).tools.map(({ name }) => name);
  if (names) checkKnown(options.tools ?? [], names);
  const tools = names?.filter((name) => matches(options.tools, name));
  return () => ({ ...persona, tools, permissions: narrowest(persona.permissions, options.permissions) });
}
