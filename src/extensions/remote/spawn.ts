/** What a spawn needs in order to be remote, and the Temporal workflow that its child gets. */

import type { Setup } from "../../config/setup.ts";
import { Refusal } from "../../core/errors.ts";
import type { AgentSpec } from "../../core/events.ts";
import { isProgram, matches } from "../../core/role.ts";
import { FILE_TOOLS } from "../../core/tool.ts";
import type { SpawnRequest } from "../../tree/extensions.ts";
import { refuseUnseenCalls } from "../../tree/intercept-calls.ts";
import type { Uses } from "../../tree/kernel.ts";

/** Throws a `Refusal` if the child can't be remote. */
export function checkSpawn(
  { tree, setup, toolbox, prompts }: Uses<"tree" | "setup" | "toolbox" | "prompts">,
  { origin: { parent }, role, options }: SpawnRequest,
): { hasFiles: boolean } {
  refuseUnseenCalls(tree, "a remote agent");
  const { temporal, gitRemote, worktreeCommand } = setup.settings;
  if (!temporal)
    throw new Refusal('isolation: "remote" needs a Temporal server, which the user names with --temporal.');
  const runner = role && (role.runner ?? setup.settings.runner);
  if (runner && isProgram(runner)) throw new Refusal(`A worker runs only Covey's own loop, not the runner ${runner}.`);
  const tools = role
    ? toolbox.select(role, options.tools)
    : prompts.at(parent.spec.prompt).tools.filter(({ name }) => matches(options.tools ?? ["*"], name));
  const hasFiles = tools.some(({ name }) => FILE_TOOLS.includes(name));
  if (hasFiles && !gitRemote) {
    throw new Refusal(
      "A remote agent with file tools needs a git remote, which the user names with --git-remote. One without them, as with tools: [], needs none.",
    );
  }
  if (hasFiles && worktreeCommand) throw new Refusal("A remote agent's files need git, not --worktree-command.");
  if (options.merge && !hasFiles) throw new Refusal("A remote agent with no file tools has nothing to merge.");
  return { hasFiles };
}

export function workflowFor({ setup, tree }: Uses<"tree" | "setup">, id: string): AgentSpec["remote"] {
  const workflow = `covey-${tree.deps.folder.id}-${id}`;
  return {
    workflow,
    link: `${webUiOf(setup)}/namespaces/${setup.env.TEMPORAL_NAMESPACE || "default"}/workflows/${workflow}`,
  };
}

/** No server tells where its web UI is. The dev server's is 1,000 ports up. */
function webUiOf({ settings, env }: Setup): string {
  if (env.COVEY_TEMPORAL_UI) return env.COVEY_TEMPORAL_UI.replace(/\/$/, "");
  const [, host = "", port = "7233"] = /^(.*?)(?::(\d+))?$/.exec(settings.temporal ?? "") ?? [];
  return /\.(tmprl\.cloud|temporal\.io)$/.test(host)
    ? "https://cloud.temporal.io"
    : `http://${host}:${Number(port) + 1000}`;
}
