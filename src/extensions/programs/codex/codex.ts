/** `codex exec --json`, with its own tools in its own sandbox. */
import { protectedPathsOf } from "../../../workspace/shell/sandbox/protection.ts";
import type { Adapter } from "../adapter.ts";
import { allows } from "../fit.ts";
import type { Recorder } from "../recorder.ts";
import { settingsFor } from "./settings.ts";
import { Thread, type Totals } from "./thread.ts";

type Item = { id: string; status?: string } & (
  | { type: "agent_message" | "reasoning"; text: string }
  | { type: "command_execution"; command: string; aggregated_output: string }
  | { type: "file_change"; changes: { path: string; kind: string }[] }
  | { type: "web_search"; query: string }
);

type CodexEvent =
  | { type: "thread.started"; thread_id: string }
  | { type: "item.started" | "item.completed"; item: Item }
  | { type: "turn.completed"; usage?: Totals }
  | { type: "turn.failed"; error: { message: string } };

export const codex: Adapter = async (invocation) => {
  const { turn, restrictions, conversation, recorder } = invocation;
  const { runnerSession } = turn.agent;
  await using thread = new Thread(invocation);
  const stored = runnerSession ? await thread.reopen(runnerSession) : "";
  const session = conversation.hasBegunIn(stored) ? runnerSession : undefined;
  const input = conversation.unsentWithSystem(invocation.prompt.system, stored);
  const isGuarded = restrictions.mode === "workspace" && allows(restrictions, "edit");
  await using watcher = isGuarded ? await invocation.shell.watch(turn.workspace) : undefined;
  const checkProtected = async () => {
    for (const aside of (await watcher?.sweep()) ?? []) {
      recorder.blocked(aside, `A protected path appeared while Codex worked. It is now ${aside}.`);
    }
  };
  const { args, env } = await settingsFor(invocation, watcher?.protected ?? protectedPathsOf(turn.workspace));
  const command = ["exec", "--json", "--skip-git-repo-check", ...args, ...(session ? ["resume", session] : []), "-"];
  await using program = invocation.start(command, { env, stop: "SIGINT" });
  program.endInput(input);

  for await (const event of program.messages<CodexEvent>()) {
    switch (event.type) {
      case "thread.started":
        if (session && event.thread_id !== session) throw new Error(`Codex no longer has the thread ${session}.`);
        conversation.recordSession(event.thread_id);
        thread.follow(event.thread_id);
        break;
      case "item.started":
      case "item.completed":
        await checkProtected();
        recordItem(recorder, event.item, event.type === "item.completed");
        break;
      case "turn.completed":
        await checkProtected();
        return await recorder.replied({ finish: "stop", usage: await thread.finish(event.usage) });
      case "turn.failed":
        return { stop_reason: "error", error: event.error.message };
    }
  }
  throw await program.failure();
};

/** An `error` item is only a warning: a real failure ends in `turn.failed`. */
function recordItem(recorder: Recorder, item: Item, isComplete: boolean): void {
  const report = (tool: string, input: unknown, subject: string, text: string, changed?: string[]) => {
    recorder.started(item.id, { tool, input }, subject);
    const failed = item.status === "failed" || item.status === "declined";
    if (isComplete) recorder.finished(item.id, { text, failed }, changed);
  };
  switch (item.type) {
    case "agent_message":
      if (!isComplete) break;
      recorder.demoteToReasoning();
      recorder.stream("text", item.text);
      break;
    case "reasoning":
      if (isComplete) recorder.stream("reasoning", item.text);
      break;
    case "command_execution":
      report("bash", { command: item.command }, item.command, item.aggregated_output);
      break;
    case "file_change": {
      const paths = item.changes.map(({ path }) => path);
      const text = item.changes.map(({ kind, path }) => `${kind} ${path}`).join("\n");
      report("apply_patch", { paths }, paths.join(" "), text, paths);
      break;
    }
    case "web_search":
      report("web_search", { query: item.query }, item.query, "");
      break;
  }
}
