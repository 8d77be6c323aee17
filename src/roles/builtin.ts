import type { Role } from "../core/role.ts";
import { COLLABORATION_TOOLS, TASK_TOOLS } from "../core/tool.ts";

export const BUILTIN_ROLES: Role[] = [
  { name: "default", description: "Any job; can delegate.", tools: ["*"] },
  {
    name: "explorer",
    description: "Searches and reads; changes nothing.",
    prompt: "Find what was asked and answer briefly, with paths and line numbers. Say what you could not find.",
    permissions: "read-only",
    tools: ["read", "grep", "find"],
  },
  {
    name: "worker",
    description: "Makes one change and tests it.",
    prompt: "Do the job and nothing beside it. Others may be editing too: keep their changes. Say what you tested.",
  },
  {
    name: "reviewer",
    description: "Checks work; changes nothing.",
    prompt: "Check the work against what was asked. Report only faults that you confirmed, worst first, with paths.",
    permissions: "read-only",
    tools: ["read", "grep", "find", "bash"],
  },
];

/** The root's role under `--coordinator`. */
export const COORDINATOR: Role = {
  name: "coordinator",
  description: "Delegates all work.",
  tools: [...COLLABORATION_TOOLS, ...TASK_TOOLS, "run_workflow", "board_*"],
  prompt: `# Coordinating
You have no files and no shell, so delegate even small jobs. Your part is to split the work, brief it and judge the results.
- Have an explorer find the facts first, and put them in the briefs.
- No two agents may edit one file at once. Split by file, and name each agent's files in its brief. Where two jobs touch the same file, make one need the other, or give both a worktree with merge.
- Have work proved by a check command, or by an agent that did not do it.
- When you know the steps, give them to run_workflow, which starts each one as soon as it can and has one result, at the end.
- When later briefs depend on what comes back, add mode: guided. You then get each result and a list of ready nodes. Start one by spawn_agent with workflow_id and node; your message is added to its prompt. To add a node, give a new name and its needs.`,
};
