/** `codex exec --json`, with its own tools in its own sandbox. */
import { glob, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Usage } from "../../core/usage.ts";
import type { Adapter, Visit } from "../program/adapter.ts";
import type { Recorder } from "../program/recorder.ts";
import { settingsFor } from "./settings.ts";

type Item = { id: string; status?: string } & (
  | { type: "agent_message" | "reasoning"; text: string }
  | { type: "command_execution"; command: string; aggregated_output: string }
  | { type: "file_change"; changes: { path: string; kind: string }[] }
  | { type: "web_search"; query: string }
);

type Totals = Partial<Record<`${"input" | "cached_input" | "cache_write_input" | "output"}_tokens`, number>>;

type CodexEvent =
  | { type: "thread.started"; thread_id: string }
  | { type: "item.started" | "item.completed"; item: Item }
  | { type: "turn.completed"; usage?: Totals }
  | { type: "turn.failed"; error: { message: string } };

export const codex: Adapter = async (visit) => {
  const { turn, conversation, recorder } = visit;
  const { session } = conversation;
  const stepsBefore = turn.debt.steps;
  const news = conversation.newsAfter(visit.prompt.system, session ? await storedText(visit, session) : "");
  const { args, env } = await settingsFor(visit);
  const command = ["exec", "--json", "--skip-git-repo-check", ...args, ...(session ? ["resume", session] : []), "-"];
  await using program = visit.start(command, { env, stop: "SIGINT" });
  program.feed(news);

  for await (const event of program.messages<CodexEvent>()) {
    switch (event.type) {
      case "thread.started":
        if (session && event.thread_id !== session) throw new Error(`Codex no longer has the thread ${session}.`);
        conversation.opened(event.thread_id);
        break;
      case "item.started":
      case "item.completed":
        hear(recorder, event.item, event.type === "item.completed");
        break;
      case "turn.completed": {
        const requests = turn.debt.steps - stepsBefore + 1;
        return await recorder.replied("stop", event.usage && newUsage(event.usage, turn.agent.own.usage, requests));
      }
      case "turn.failed":
        return { stop_reason: "error", error: event.error.message };
    }
  }
  throw await program.failure();
};

/** An `error` item is only a warning: a real failure ends in `turn.failed`. */
function hear(recorder: Recorder, item: Item, isComplete: boolean): void {
  const report = (tool: string, input: unknown, subject: string, text: string, changed?: string[]) => {
    recorder.started(item.id, { tool, input }, subject);
    const failed = item.status === "failed" || item.status === "declined";
    if (isComplete) recorder.finished(item.id, { text, failed }, changed);
  };
  switch (item.type) {
    case "agent_message":
      if (!isComplete) break;
      recorder.setAside();
      recorder.say("text", item.text);
      break;
    case "reasoning":
      if (isComplete) recorder.say("reasoning", item.text);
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

/** Codex reports the totals of the thread. */
function newUsage(totals: Totals, charged: Usage, requests: number): Usage {
  const since = (total: number | undefined, before: number) => Math.max(0, (total ?? 0) - before);
  const input_tokens = since(totals.input_tokens, charged.input_tokens);
  return {
    requests,
    input_tokens,
    cached_input_tokens: Math.min(input_tokens, since(totals.cached_input_tokens, charged.cached_input_tokens)),
    cache_write_tokens: since(totals.cache_write_input_tokens, charged.cache_write_tokens),
    output_tokens: since(totals.output_tokens, charged.output_tokens),
  };
}

async function storedText({ env }: Visit, thread: string): Promise<string> {
  const cwd = join(env.CODEX_HOME || join(env.HOME ?? homedir(), ".codex"), "sessions");
  for await (const name of glob(`*/*/*/*${thread}.jsonl`, { cwd })) return await readFile(join(cwd, name), "utf8");
  return "";
}
