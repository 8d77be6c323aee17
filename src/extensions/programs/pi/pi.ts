/** Pi in RPC mode, with Covey's tools. Before each request it waits until Covey has checked the limits. */
import { glob, mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { partsOf } from "../../../agent/messages.ts";
import type { Ending } from "../../../core/result.ts";
import type { Adapter, Invocation } from "../adapter.ts";
import type { Program } from "../process.ts";
import { bridgeFor, KEY_VARIABLE } from "./bridge.ts";
import { type Answer, DELTAS, failureOf, type PiUsage, replyOf, resultOf, usageOf } from "./messages.ts";

/** Nothing of the user's or the project's is loaded: an extension could act unchecked, or start Covey again. */
const DISABLED = ["extensions", "builtin-tools", "skills", "prompt-templates", "context-files", "approve"];

type PiEvent =
  | { type: "response"; success: boolean; error?: string }
  | { type: "extension_error"; error: string }
  | { type: "extension_ui_request"; id: string; title?: string }
  | { type: "message_update"; assistantMessageEvent: { type: keyof typeof DELTAS; delta?: string } }
  | { type: "message_end"; message: Answer | { role: "user" | "toolResult" } }
  | { type: "compaction_end"; result?: { usage?: PiUsage } }
  | { type: "agent_settled" };

export const pi: Adapter = async (invocation) => {
  const { turn, conversation, meter, recorder } = invocation;
  const session = conversation.session ?? `${turn.agent.spec.id}-${turn.state.seq}`;
  const stored = await storedText(invocation.folder, session);
  if (conversation.session && !stored) throw new Error(`Pi's session is no longer in ${invocation.folder}.`);
  conversation.recordSession(session);
  await using program = await start(invocation, session);
  program.send({ type: "prompt", message: conversation.unsent(stored) });

  let ending: Ending | undefined;
  let results: object[] = [];
  for await (const event of program.messages<PiEvent>()) {
    switch (event.type) {
      case "response":
      case "extension_error":
        if (event.error) throw new Error(`Pi failed: ${event.error}`);
        break;
      case "extension_ui_request":
        if (event.title === "request") await meter.beginRequest();
        program.send({ type: "extension_ui_response", id: event.id, value: JSON.stringify(results.shift() ?? {}) });
        break;
      case "message_update": {
        const { type, delta } = event.assistantMessageEvent;
        meter.isBilled = true;
        if (delta) turn.stream(DELTAS[type], delta);
        break;
      }
      case "message_end":
        if (event.message.role !== "assistant") break;
        ending = await recordAnswer(invocation, event.message);
        if (ending.stop_reason === "truncated") return ending;
        if (turn.pending.calls.size > 0) [ending, results] = [undefined, await answerCalls(invocation)];
        break;
      case "compaction_end":
        await recorder.ended(usageOf(event.result?.usage));
        break;
      case "agent_settled":
        return ending ?? { stop_reason: "error", error: "Pi stopped with no answer." };
    }
  }
  throw await program.failure();
};

async function start({ turn, prompt, model, server, folder, start }: Invocation, session: string): Promise<Program> {
  const { reasoning } = turn.agent.spec;
  // Pi knows a provider's own service and its models better than Covey could describe them.
  const other = server && (!server.isUsual || server.provider === "ollama") ? server : undefined;
  const [bridge, system] = [join(folder, "bridge.js"), join(folder, "system.md")];
  await mkdir(folder, { recursive: true });
  await Promise.all([writeFile(bridge, bridgeFor(prompt.tools, other, !!reasoning)), writeFile(system, prompt.system)]);
  const args = [
    ...["--mode", "rpc", "--session-dir", folder, "--session-id", session, ...DISABLED.map((name) => `--no-${name}`)],
    ...["--extension", bridge, "--append-system-prompt", system],
    ...(server ? ["--provider", other ? "covey" : server.provider] : []),
    ...(model ? ["--model", server?.modelId ?? model] : []),
    ...(reasoning ? ["--thinking", reasoning === "none" ? "off" : reasoning] : []),
  ];
  // Killing Pi is safe: it saves as it goes, and runs no command itself.
  return start(args, { env: server && { [other ? KEY_VARIABLE : server.keyVariable]: server.key }, stop: "SIGKILL" });
}

async function storedText(folder: string, session: string): Promise<string> {
  for await (const name of glob(`*_${session}.jsonl`, { cwd: folder }))
    return await readFile(join(folder, name), "utf8");
  return "";
}

/** Pi may try again after an error, so only the last ending counts. */
async function recordAnswer({ recorder }: Invocation, answer: Answer): Promise<Ending> {
  const error = failureOf(answer);
  if (!error) return await recorder.replied(replyOf(answer));
  await recorder.ended(usageOf(answer.usage), error);
  return { stop_reason: "error", error };
}

/** The results in Pi's form, in call order. Mail that came meanwhile goes with the last. */
async function answerCalls({ turn, conversation, meter, runCalls }: Invocation): Promise<object[]> {
  const { messages } = conversation.history;
  const at = messages.length;
  meter.release();
  await runCalls();
  await meter.acquireSlot();
  turn.deliver();
  const [answers, ...mail] = messages.slice(at);
  const results = answers?.content.flatMap((part) => (part.type === "tool-result" ? resultOf(part.output) : [])) ?? [];
  const marks = [answers, ...mail].map((_, index) => conversation.markOf(at + index));
  const text = [...mail.flatMap(partsOf).map((part) => part.text), ...marks].join("\n");
  results.at(-1)?.content.push({ type: "text", text });
  await turn.committed();
  return results;
}
