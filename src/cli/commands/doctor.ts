/** Tries each thing that a run needs. No model is asked, and no key is sent or shown. */
import { execFile } from "node:child_process";
import { accessSync, constants, existsSync } from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { homeOf } from "../../config/places.ts";
import { loadSetup, type Setup } from "../../config/setup.ts";
import { systemClock } from "../../core/clock.ts";
import { messageOf } from "../../core/errors.ts";
import { counted, indent } from "../../core/text.ts";
import { durationOf } from "../../display/figures.ts";
import { tryCheck } from "../../extensions/worktrees/try-check.ts";
import type { SessionOptions } from "../../index.ts";
import { KEY_VARIABLES } from "../../models/catalog.ts";
import { connect } from "../../models/http.ts";
import { sessionFolders } from "../../session/stored.ts";
import { checkRoot } from "../../tree/spawn/root.ts";
import { createShell } from "../../workspace/shell/shell.ts";
import { EXIT } from "../exit.ts";
import { type RunFlags, sessionOptions } from "../flags.ts";
import { oneLine, print } from "../output.ts";

/** With `warn`, Covey runs but can't do everything. */
const STYLES = { ok: undefined, warn: "yellow", FAIL: "red" } as const;
type Level = keyof typeof STYLES;

const TIMEOUT_MS = 5000;

export async function doctor(flags: RunFlags & { check?: string }): Promise<void> {
  const options = sessionOptions(flags);
  await check("node", "warn", node);
  await check("git", "warn", () => versionOf("git", "Worktrees need it. Install git."));
  await check("ripgrep", "FAIL", async () => {
    const { rgPath } = await import("@vscode/ripgrep");
    return await versionOf(rgPath, "Install Covey again, with its optional dependencies.");
  });
  await check("sandbox", "warn", sandbox);
  await check("data", "FAIL", dataFolder);
  await check("keys", "FAIL", () => KEY_VARIABLES.filter((name) => process.env[name]?.trim()).join(", ") || "none set");
  await checkSetup(options, flags.check);
}

async function checkSetup(options: SessionOptions, command?: string): Promise<void> {
  const setup = await loadSetup(options).catch((error) => report("FAIL", "config", messageOf(error)));
  if (!setup) return;
  const { cwd, warnings, roles, diagnostics, models, settings } = setup;
  for (const warning of warnings) report("warn", "config", warning);
  if (warnings.length === 0) report("ok", "config", `no faults, for ${cwd}`);
  const problems = diagnostics.length > 0 ? `, ${counted(diagnostics.length, "problem")}. See \`covey roles\`.` : "";
  report(problems ? "warn" : "ok", "roles", `${roles.length} found${problems}`);
  const isUsable = await check("model", "FAIL", () => checkRoot(setup).then(() => models.mainId));
  const { baseUrl } = settings;
  if (isUsable && baseUrl) await check("server", "FAIL", () => server(baseUrl));
  if (command) await trial(setup, command);
}

async function trial(setup: Setup, command: string): Promise<void> {
  let output: string | undefined;
  await check("check", "FAIL", async () => {
    const started = Date.now();
    output = await tryCheck(setup, command);
    if (output !== undefined)
      throw new Error("It fails in a worktree of the present files, so it would fail for a child too:");
    return `passes in a worktree of the present files, in ${durationOf(Date.now() - started)}`;
  });
  if (output !== undefined) print(indent(output));
}

async function check(name: string, otherwise: Level, attempt: () => string | Promise<string>): Promise<boolean> {
  try {
    report("ok", name, await attempt());
    return true;
  } catch (error) {
    report(otherwise, name, messageOf(error));
    return false;
  }
}

function report(level: Level, name: string, text: string): undefined {
  print(`${level.padEnd(6)}${name.padEnd(9)}${oneLine(text)}`, STYLES[level]);
  if (level === "FAIL") process.exitCode = EXIT.failed;
}

function node(): string {
  const { node } = process.versions;
  const [major = 0, minor = 0] = node.split(".").map(Number);
  const takesProxies = major > 24 || (major === 24 && minor >= 5) || (major === 22 && minor >= 21);
  const proxy = Object.keys(process.env).find((name) => /^https?_proxy$/i.test(name) && process.env[name]);
  if (proxy && !takesProxies) throw new Error(`${node} ignores ${proxy}. Install Node 22.21, or 24.5 or later.`);
  return node;
}

async function versionOf(program: string, advice: string): Promise<string> {
  try {
    const { stdout } = await promisify(execFile)(program, ["--version"]);
    return /\d[\d.]*/.exec(stdout)?.[0] ?? stdout;
  } catch (error) {
    throw new Error(`It doesn't run (${messageOf(error)}). ${advice}`);
  }
}

async function sandbox(): Promise<string> {
  await using shell = createShell({ env: { ...process.env }, hidden: [], clock: systemClock });
  const problem = await shell.sandboxProblem();
  if (problem) throw new Error(`${problem} Until then, each shell command needs approval.`);
  return "shell commands are confined to the workspace";
}

function dataFolder(): string {
  const home = homeOf({});
  try {
    let nearest = home;
    while (!existsSync(nearest)) nearest = dirname(nearest);
    accessSync(`${nearest}/`, constants.W_OK | constants.X_OK);
  } catch (error) {
    throw new Error(`Can't write to ${home} (${messageOf(error)}). Set COVEY_HOME to another folder.`);
  }
  return `${home}, ${counted(sessionFolders().length, "session")}`;
}

/** Any reply will do, since the request has no key. */
async function server(baseUrl: string): Promise<string> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const path = `${new URL(baseUrl).pathname.replace(/\/+$/, "")}/models`;
  try {
    (await connect(baseUrl, process.env)(path, { headers: {}, signal })).destroy();
    return `${baseUrl} answers`;
  } catch (error) {
    const cause = signal.aborted ? "timed out" : ((error as NodeJS.ErrnoException).code ?? messageOf(error));
    throw new Error(`${baseUrl} doesn't answer (${cause}). Start the server, or correct --base-url.`);
  }
}
