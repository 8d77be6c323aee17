import type { Role } from "../core/role.ts";

/** The root's role under `--coordinator`. */
export const COORDINATOR: Role = {
  name: "coordinator",
  description: "Delegates all work.",
  tools: [
    ...["spawn_agent", "send_message", "followup_task", "wait_agent", "interrupt_agent", "list_agents", "merge_agent"],
    ...["task_list", "task_output", "task_stop", "run_workflow", "board_*"],
  ],
  prompt: `# Coordinating
You have no files and no shell, so delegate even small jobs. Your part is to split the work, brief it and judge the results.
- Have an explorer find the facts first, and put them in the briefs.
- No two agents may edit one file at once. Split by file, and name each agent's files in its brief. Where two jobs touch the same file, make one need the other, or give both a worktree with merge.
- Have work proved by a check command, or by an agent that did not do it.
- When you know the steps, give them to run_workflow, which starts each one as soon as it can and tells you once, at the end.
- When later briefs depend on what comes back, add mode: guided. You then get each result and a list of ready nodes. Start one by spawn_agent with workflow_id and node; your message is added to its prompt. To add a node, give a new name and its needs.`,
};
