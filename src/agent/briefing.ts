import type { AgentSpec } from "../core/events.ts";

/** What sets an agent apart from others of its role. It comes as mail, so that they can all share a cached prompt. */
export function briefingOf(spec: AgentSpec): string {
  const { fork, worktree, remote, merge, check, output_schema, teammate, permissions } = spec;
  const lines = [
    fork?.turns === "all" &&
      "You are now a fork: a worker with a copy of the conversation above and the one job below. The rest is not yours to continue, and you can't fork again. Your final answer goes to the agent that forked you.",
    fork?.turns === "all" &&
      permissions === "read-only" &&
      "You are read-only, whatever the descriptions of your tools say.",
    worktree &&
      (remote
        ? "You work on another machine, in your own copy of your parent's files, without those that git ignores. Use relative paths."
        : "You work in your own worktree: a copy of your parent's files, with ignored ones such as dependencies."),
    worktree && (merge ? "Your changes are merged when you finish." : "Your changes are kept for your parent."),
    worktree?.kind === "git" &&
      !remote &&
      "Git's HEAD is detached at those files, and its last commit may hold what your parent hadn't committed. Stay on it, or branch from it: a reset drops only your own work.",
    teammate &&
      "You are a teammate. When your job is done, take ready items from the board: claim one, do it, mark it completed. Then end your turn; more work will wake you. Don't acknowledge messages. Answer a shutdown_request with a shutdown_response.",
    teammate?.plan_required &&
      "You are read-only until your lead approves your plan. Send it with send_message as a plan_request.",
    check && `Your work must pass this command, which runs after your final answer: ${check}`,
    output_schema &&
      `Do the job first. Then give your final answer as JSON alone, valid under this schema: ${JSON.stringify(output_schema)}`,
  ];
  return lines.filter(Boolean).join("\n");
}
