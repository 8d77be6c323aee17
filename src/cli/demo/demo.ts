/** `covey demo`: a scripted model drives the real runtime and tools through a parallel job. */
import { mkdtempSync, realpathSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { basename, delimiter, dirname, join, relative } from "node:path";
import { homeOf } from "../../config/places.ts";
import { codingTools, openSession } from "../../index.ts";
import { scriptedModel } from "../../testing/model.ts";
import { shellQuoted } from "../../workspace/shell/process.ts";
import { EXIT } from "../exit.ts";
import type { RunFlags } from "../flags.ts";
import { headless } from "../headless.ts";
import { tell } from "../output.ts";
import { createSample } from "./sample.ts";
import { CHECK, demoScript, TASK } from "./script.ts";

export async function demo(flags: Pick<RunFlags, "json">): Promise<void> {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), "covey-demo-")));
  // None of the user's settings, for Covey or for git. The sample's tests need this Node, which can run TypeScript.
  const env = {
    PATH: [dirname(process.execPath), process.env.PATH].join(delimiter),
    GIT_CONFIG_GLOBAL: devNull,
    GIT_CONFIG_NOSYSTEM: "1",
    // The journal is in the usual place, where `covey show` finds it.
    COVEY_HOME: homeOf({}),
  };
  await createSample(cwd, env);
  const session = await openSession({
    cwd,
    env,
    model: scriptedModel(demoScript(), { id: "demo" }),
    tools: codingTools(),
    discover: false,
    // Without a sandbox, every command would need approval.
    allow: [`bash(${CHECK})`, "bash(rm src/*)", "bash(mv src/*)"],
  });

  tell("The model in this demo is scripted. The agents, tools, worktrees, merges and tests are real.", "bold");
  tell(`Task: ${TASK}\n`);
  if ((await headless(session, () => session.run(TASK), { ...flags, resumable: false })) !== EXIT.done) return;
  tell(`\nThe port is in ${cwd}, as uncommitted changes.`);
  tell(`See the tree:     ${command()} show ${session.id}`);
  tell(`See the conflict: ${command()} show ${session.id} /root/tax`);
}

/** In a clone, `covey` isn't on the PATH, and the system's Node may be too old. */
function command(): string {
  const [node = "", script = ""] = process.argv;
  if (basename(script) === "covey" && !script.includes("node_modules")) return "covey";
  const word = (path: string) => {
    const short = path.startsWith(`${process.cwd()}/`) ? `./${relative(".", path)}` : path;
    return /^[\w@./-]+$/.test(short) ? short : shellQuoted(short);
  };
  return `${word(node)} ${word(script)}`;
}
