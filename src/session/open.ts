import { rmSync } from "node:fs";
import type { SessionOptions } from "../config/options.ts";
import { gather } from "../config/setup.ts";
import { newId } from "../core/ids.ts";
import { ROOT } from "../core/paths.ts";
import { releaseAll } from "../core/resources.ts";
import type { Runner } from "../core/runner.ts";
import { CRASH, State } from "../core/state.ts";
import type { Tool } from "../core/tool.ts";
import { connectMcp } from "../extensions/mcp/connect.ts";
import { trace } from "../extensions/tracing/index.ts";
import { SessionFolder } from "../journal/folder.ts";
import { OWN } from "../roles/tool-names.ts";
import { suspend } from "../tree/cancel.ts";
import { addRoot, checkRoot } from "../tree/spawn/root.ts";
import { createPolicy } from "../workspace/policy/policy.ts";
import { parseRule } from "../workspace/policy/rules.ts";
import { createShell } from "../workspace/shell/shell.ts";
import { recordSettings } from "./adjust.ts";
import { Session } from "./api/session.ts";
import { Runtime } from "./runtime.ts";
import { findSession, replay } from "./stored.ts";

/** Opens a new session, or with `resume` a stored one. Nothing runs until it is asked to. */
export async function openSession(options: SessionOptions = {}): Promise<Session> {
  return (await assemble(options)).session;
}

export async function assemble(options: SessionOptions, outside?: Runner) {
  const held: (Disposable | AsyncDisposable)[] = [];
  const hold = <Resource extends (typeof held)[number]>(resource: Resource) => {
    held.push(resource);
    return resource;
  };
  const release = () => releaseAll(held);
  let created: SessionFolder | undefined;
  try {
    const stored = options.resume === undefined ? undefined : findSession(options.resume, options);
    const storedJournal = stored && hold(stored.write(options.clock));
    const state = storedJournal ? replay(storedJournal) : new State();
    const setup = await gather(options, state.opened);
    const { home, cwd, env, clock, settings } = setup;
    if (!stored) await checkRoot(setup);

    const shell = hold(
      createShell({ env, hidden: [home], allow: settings.allow, deny: settings.deny, secrets: setup.secrets, clock }),
    );
    const policy = createPolicy({ ...settings, home, sandboxed: () => shell.sandboxed() });
    const mcp = hold(await connectMcp(setup.servers, { cwd, env }));
    setup.warnings.push(...mcp.problems, ...idleRules(settings.deny, [...setup.tools, ...mcp.tools]));

    const folder = stored ?? new SessionFolder(home, newId("s", Math.random));
    created = stored ? undefined : folder;
    const journal = storedJournal ?? hold(folder.write(clock));
    journal.secrets = setup.secrets;
    const runtime = new Runtime(setup, { folder, journal, state, shell, policy, mcp });
    runtime.outside = outside;

    // If the last process left anything running, it died.
    suspend(runtime.tree, CRASH);
    recordSettings(runtime);
    if (!state.agents.has(ROOT)) addRoot(runtime);
    await journal.committed();
    await trace(runtime.tree);
    return { runtime, session: new Session(runtime, release) };
  } catch (error) {
    await release();
    if (created) rmSync(created.path, { recursive: true, force: true });
    throw error;
  }
}

/** A misspelt deny rule would leave its tool open in silence. A role's MCP servers start later, so theirs aren't judged. */
function idleRules(deny: readonly string[], tools: Tool[]): string[] {
  const known = ["escalate", ...OWN, ...tools.map(({ name }) => name.toLowerCase())];
  return deny
    .map((text) => parseRule(text, "deny"))
    .filter(({ tool, names }) => !tool.startsWith("mcp__") && !known.some((name) => names(name)))
    .map(({ text }) => `The deny rule "${text}" names no tool, so it denies nothing.`);
}
