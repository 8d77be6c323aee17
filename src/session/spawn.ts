/** The one spawn path. Whatever can fail comes before the first event, so a failed spawn leaves nothing behind. */
import { posix } from "node:path";
import { briefingOf } from "../agent/briefing.ts";
import { checkSchema } from "../agent/output.ts";
import { narrower, PERMISSION_MODES } from "../core/authority.ts";
import { Refusal } from "../core/errors.ts";
import type { AgentSpec } from "../core/events.ts";
import { REASONING_EFFORTS } from "../core/model.ts";
import type { Role } from "../core/role.ts";
import type { Origin, Spawned, SpawnOptions } from "../core/spawn.ts";
import { type Agent, callKey } from "../core/state.ts";
import type { Worktree } from "../core/worktree.ts";
import { findRole } from "../roles/listing.ts";
import { checkText, followUp, notice, report } from "../tree/mail.ts";
import type { Runtime } from "./runtime.ts";
import { checkKnown, matches } from "./toolbox.ts";

/** The part of a spec that says what kind of agent it is. Its prompt is stored only once the spawn is certain. */
type Casting = Omit<AgentSpec, "id" | "owner" | "prompt"> & { storePrompt(): number };

export function spawn(runtime: Runtime, origin: Origin, options: SpawnOptions): Spawned {
  const { tree, setup } = runtime;
  const { parent, owner, call } = origin;
  const earlier = call === undefined ? undefined : tree.state.agentsByCall.get(callKey(parent.path, call));
  if (earlier) return { path: earlier.path, id: earlier.spec.id, accepted: Promise.resolve(earlier) };

  origin.signal.throwIfAborted();
  checkOptions(parent, options);
  const isExact = options.forkTurns === "all";
  const role = isExact && !options.role ? undefined : findRole(setup.roles, options.role || "default");
  const { storePrompt, ...casting } =
    role && !isExact ? cast(runtime, parent, role, options) : castFork(runtime, parent, role, options);
  const isIsolated = (options.isolation ?? role?.isolation) === "worktree";
  if (options.merge && !isIsolated)
    throw new Refusal('merge needs isolation: "worktree". Without it, a child edits your files directly.');

  const place = tree.registry.hold(origin, options.name || (role && role.name !== "default" ? role.name : "agent"));
  const { path, id } = place;
  // Siblings of one step fork from its reply, whichever of their calls have been answered by now.
  const until = (parent.debt?.calls.size && parent.lastReply) || tree.state.seq;

  const commit = (worktree?: Worktree): Agent => {
    using _place = place;
    const spec: AgentSpec = {
      ...{ id, owner, call, ...casting, worktree, prompt: storePrompt() },
      permissions: narrowest(role?.permissions, options.permissions),
      budget: options.tokenBudget ?? Math.floor(tree.budget.left / 4),
      fork: options.forkTurns ? { until, turns: options.forkTurns } : undefined,
      output_schema: options.outputSchema,
      check: options.check || undefined,
      check_env: options.checkEnv,
      merge: options.merge || undefined,
    };
    tree.record(path, { type: "spawned", spec });
    const agent = tree.registry.find(path);
    const briefing = briefingOf(spec, tree.workspaceOf(agent).root);
    if (briefing) notice(tree, agent, briefing);
    for (const each of origin.reports ?? []) report(tree, agent, each);
    followUp(tree, owner, agent, options.message);
    return agent;
  };
  if (!isIsolated) return { path, id, accepted: Promise.resolve(commit()) };

  const accepted = runtime.isolation.create(parent, `${id}-${posix.basename(path)}`, origin.signal, commit);
  tree.chore(accepted.finally(() => place[Symbol.dispose]()));
  return { path, id, accepted };
}

function cast({ setup, toolbox, prompts }: Runtime, parent: Agent, role: Role, options: SpawnOptions): Casting {
  const model = setup.models.get(options.model || role.model || parent.spec.model).id;
  const tools = toolbox.select(role, options.tools);
  return {
    role: role.name,
    model,
    // Another model may not know the parent's effort.
    reasoning:
      options.reasoningEffort ??
      role.reasoningEffort ??
      (model === parent.spec.model ? parent.spec.reasoning : undefined),
    max_steps: role.maxSteps,
    server_tools: role.mcpServers && (options.tools ?? role.tools ?? ["*"]),
    storePrompt: () => prompts.of(role, tools, { isRoot: false }),
  };
}

/** An exact fork sends its parent's very request, so it can differ only in what is enforced at dispatch. */
function castFork({ setup, prompts }: Runtime, parent: Agent, asked: Role | undefined, options: SpawnOptions): Casting {
  const { role, model, reasoning, prompt, max_steps, server_tools } = parent.spec;
  const obstacle =
    (asked && asked.name !== role && "has your role") ||
    (options.model && setup.models.get(options.model).id !== model && "has your model") ||
    (options.reasoningEffort && options.reasoningEffort !== reasoning && "has your reasoning effort") ||
    (parent.lastReply === undefined && `needs a history that Covey has run, and ${parent.path} has none`);
  if (obstacle)
    throw new Refusal(`An exact fork ${obstacle}. For a digest of the last turns instead, use fork_turns: "3".`);
  const names = options.tools && prompts.at(prompt).tools.map(({ name }) => name);
  if (names) checkKnown(options.tools ?? [], names);
  const tools = names?.filter((name) => matches(options.tools, name));
  return { role, model, reasoning, max_steps, server_tools, tools, storePrompt: () => prompt };
}

function checkOptions(parent: Agent, options: SpawnOptions): void {
  const { message, forkTurns, outputSchema, tokenBudget } = options;
  checkText(message);
  if (outputSchema !== undefined) checkSchema(outputSchema);
  if (forkTurns && parent.spec.fork?.turns === "all") {
    throw new Refusal("You are a fork, and can't fork again. Do the work yourself, or spawn without fork_turns.");
  }
  const isCount = (value: unknown) => Number.isInteger(value) && Number(value) > 0;
  const validity = {
    tokenBudget: isCount(tokenBudget),
    forkTurns: forkTurns === "all" || isCount(forkTurns),
    isolation: options.isolation === "worktree",
    permissions: PERMISSION_MODES.some((mode) => mode === options.permissions),
    reasoningEffort: REASONING_EFFORTS.some((effort) => effort === options.reasoningEffort),
  };
  for (const [name, isValid] of Object.entries(validity)) {
    const value = options[name as keyof SpawnOptions];
    if (value !== undefined && !isValid) throw new Refusal(`${name} can't be ${JSON.stringify(value)}.`);
  }
}

function narrowest(a: AgentSpec["permissions"], b: AgentSpec["permissions"]): AgentSpec["permissions"] {
  return a ? narrower(a, b) : b;
}
