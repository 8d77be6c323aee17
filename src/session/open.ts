import { rmSync } from "node:fs";
import type { SessionOptions } from "../config/options.ts";
import { loadSetup } from "../config/setup.ts";
import { openShell } from "../config/shell.ts";
import { newId } from "../core/ids.ts";
import { ROOT } from "../core/paths.ts";
import { Resources } from "../core/resources.ts";
import type { Runner } from "../core/runner.ts";
import { CRASH, State } from "../core/state.ts";
import { fold } from "../extensions/fold.ts";
import { SessionFolder } from "../journal/folder.ts";
import { BUILTIN_TOOL_NAMES } from "../roles/tool-names.ts";
import { suspend } from "../tree/cancel.ts";
import { createKernel } from "../tree/kernel.ts";
import { addRoot, checkRoot } from "../tree/spawn/root.ts";
import { parseRule } from "../workspace/policy/rules.ts";
import { recordSettings } from "./adjust.ts";
import { Session } from "./api/session.ts";
import { prepareExtensions } from "./extensions.ts";
import { findSession, replay } from "./stored.ts";

/** Opens a new session, or with `resume` a stored one. Nothing runs until it is asked to. */
export async function openSession(options: SessionOptions = {}): Promise<Session> {
  return (await openWithKernel(options)).session;
}

export async function openWithKernel(options: SessionOptions, outside?: Runner) {
  const held = new Resources();
  let created: SessionFolder | undefined;
  try {
    const stored = options.resume === undefined ? undefined : findSession(options.resume, options);
    const storedJournal = stored && held.use(stored.write(options.clock));
    const state = storedJournal ? replay(storedJournal) : new State();
    const setup = await loadSetup(options, state.opened);
    const { home, clock } = setup;
    if (!stored) await checkRoot(setup);

    const { shell, policy } = openShell(setup);
    held.use(shell);
    const addExtensions = await prepareExtensions(setup, held);

    const folder = stored ?? new SessionFolder(home, newId("s", Math.random));
    created = stored ? undefined : folder;
    const journal = storedJournal ?? held.use(folder.write(clock));
    journal.secrets = setup.secrets;
    const kernel = createKernel(setup, { folder, journal, state, fold, shell, policy, outside });
    const extensions = addExtensions(kernel);
    setup.warnings.push(
      ...(["deny", "ask"] as const).flatMap((side) => ruleWarnings(side, setup.settings[side], kernel.toolbox.names)),
    );

    // If the last process left anything running, it died.
    suspend(kernel.tree, CRASH);
    recordSettings(kernel);
    if (!state.agents.has(ROOT)) addRoot(kernel, outside !== undefined);
    await journal.committed();
    return { kernel, extensions, session: new Session(kernel, extensions, held) };
  } catch (error) {
    await held[Symbol.asyncDispose]();
    if (created) rmSync(created.path, { recursive: true, force: true });
    throw error;
  }
}

/** Warns of rules that name no tool, such as misspelt ones. MCP servers may start later, so theirs pass. */
function ruleWarnings(side: "deny" | "ask", rules: readonly string[], tools: string[]): string[] {
  const known = ["escalate", ...BUILTIN_TOOL_NAMES, ...tools.map((name) => name.toLowerCase())];
  return rules
    .map((text) => parseRule(text, side))
    .filter(({ tool, names }) => !tool.startsWith("mcp__") && !known.some((name) => names(name)))
    .map(
      ({ text }) => `The ${side} rule "${text}" names no tool, so it ${side === "deny" ? "denies" : "asks"} nothing.`,
    );
}
