/** Replaces a history by a summary. The job, children and tasks are added from the state, so they can't be lost. */
import { type Message, ModelError, replyTextOf } from "../core/model.ts";
import { statusOf, unreadOf } from "../core/state.ts";
import { abridge, brief, someOf } from "../core/text.ts";
import { TASK_VIEW } from "../core/tool.ts";
import { estimateTokens } from "../core/usage.ts";
import { partsOf, userMessage } from "./messages.ts";
import { request } from "./request.ts";
import type { Step } from "./step.ts";

const FULL_AT = 0.8;
const LONGEST_OLD_RESULT = 2000;
const SHORTEST_TRANSCRIPT = 500;

const SYSTEM = `You summarise an agent's transcript, so that the agent can go on from your summary alone.
Keep: what was asked, with every constraint; what is done and what was found, with exact paths, names and figures; results from other agents; what failed, and why; what is left to do.
Answer with the summary and nothing else.`;

export function isNearlyFull({ history, model, promptTokens }: Step): boolean {
  return history.reducible && history.tokens(promptTokens) > model.contextWindow * FULL_AT;
}

export async function compact(step: Step): Promise<void> {
  const { turn, history, model, promptTokens } = step;
  // After an overflow, the real window is known only to be smaller than this history.
  const room = Math.max(
    Math.min(model.contextWindow, history.tokens(promptTokens)) - promptTokens,
    SHORTEST_TRANSCRIPT,
  );
  const unanswered = history.messages.findLastIndex(({ role }) => role === "assistant");
  const summary = await summarise(step, transcriptOf(history.messages, LONGEST_OLD_RESULT), room * 0.6);
  const latest = transcriptOf(history.messages.slice(Math.max(0, unanswered)), Number.POSITIVE_INFINITY);
  const fitted = shrink(latest, room * 0.25);
  const sections = {
    "Your history was replaced by this summary": shrink(summary, room * 0.2),
    "Your job": shrink([history.briefing, history.task].join("\n").trim(), room * 0.1),
    "Noted so far": shrink(step.recap(), room * 0.05),
    "State of the session": factsOf(step).join("\n"),
    "The latest messages":
      fitted === latest ? latest : `${fitted}\n[Read the whole in ${turn.spill(`latest-${turn.state.seq}`, latest)}]`,
  };
  const filled = Object.entries(sections).filter(([, text]) => text);
  turn.record({ type: "epoch", body: filled.map(([heading, text]) => `# ${heading}\n${text}`).join("\n\n") });
}

async function summarise(step: Step, transcript: string, tokens: number): Promise<string> {
  const text = shrink(transcript, tokens);
  const outgoing = { system: SYSTEM, tools: [], messages: [userMessage(text)], cacheKey: step.turn.agent.spec.id };
  try {
    return await request(step, {
      quiet: true,
      prepare: () => ({ ...outgoing, tokens: estimateTokens(SYSTEM + text) }),
      accept(reply, charge) {
        step.turn.record({ type: "request_ended", ...charge });
        // If the summary is empty, an excerpt is better than nothing.
        return replyTextOf(reply) || text;
      },
    });
  } catch (error) {
    const canShrink = error instanceof ModelError && error.fault === "overflow" && tokens > SHORTEST_TRANSCRIPT;
    if (!canShrink) throw error;
    return await summarise(step, transcript, Math.min(tokens, estimateTokens(text)) / 2);
  }
}

function transcriptOf(messages: readonly Message[], longestResult: number): string {
  const entries = messages.flatMap((message) =>
    partsOf(message).map(({ kind, text }) => {
      if (kind === "text") return `[${message.role}]\n${text}`;
      // Other agents' results cost far more to make again than a file costs to read again.
      return `[tool ${kind}]\n${text.includes("<task-notification ") ? text : abridge(text, longestResult)}`;
    }),
  );
  return entries.join("\n\n");
}

function shrink(text: string, tokens: number): string {
  return abridge(text, Math.floor((text.length * tokens) / Math.max(estimateTokens(text), 1)));
}

function factsOf({ turn: { agent, state }, history }: Step): string[] {
  const describe = (child: typeof agent) => `${child.path} (${statusOf(child, state)})`;
  const tasks = state.runningTasks.values().filter(({ owner, silent }) => owner === agent.path && !silent);
  const lists: [label: string, items: string[], most: number][] = [
    ["Your agents that owe a result", agent.children.filter(({ pending }) => pending).map(describe), 200],
    [
      "Your other agents",
      agent.children
        .filter(({ pending }) => !pending)
        .map(describe)
        .reverse(),
      20,
    ],
    ["Your running tasks", tasks.map(({ id, description }) => `${id} (${brief(description)})`).toArray(), 200],
    ["Unread mail", unreadOf(state, agent.path).map(({ kind, from }) => `${kind} from ${from}`), 200],
    ["Files that you used last", [...history.files.keys()].filter((path) => !path.startsWith(TASK_VIEW)).reverse(), 15],
  ];
  const facts = lists.flatMap(([label, items, most]) =>
    items.length > 0 ? [`${label}: ${someOf(items, most)}.`] : [],
  );
  return [`You are ${agent.path}.`, ...facts];
}
