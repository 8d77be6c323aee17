import { createInterface } from "node:readline/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { indent } from "../../core/text.ts";
import { type ApprovalText, approvalText, FEEDBACK } from "../../display/calls.ts";
import { SIGN_STYLES } from "../../display/terminal.ts";
import type { Decision, Question } from "../../index.ts";
import { tell } from "../output.ts";

/** Keys pressed before a question could be read are not its answer. */
const IGNORE_KEYS_MS = 250;

/** Resolves with undefined if the question was withdrawn. */
export async function ask(question: Question): Promise<Decision | undefined> {
  const { signal } = question;
  if (signal.aborted) return undefined;
  const text = approvalText(question, question.input);
  const canGrant = text.choices.some(({ verdict }) => verdict === "session");
  await dropTypeAhead(signal, () => describe(text));

  const closed = new AbortController();
  const terminal = createInterface({ input: process.stdin, output: process.stderr, historySize: 0 });
  // In raw mode Ctrl-C is only a key.
  terminal.on("SIGINT", interrupt).on("close", () => closed.abort());
  // Readline leaves its input paused after Ctrl-Z.
  terminal.on("SIGCONT", () => terminal.resume());
  const read = (prompt: string) => terminal.question(prompt, { signal: AbortSignal.any([signal, closed.signal]) });
  try {
    for (;;) {
      const typed = await read(`Allow it? [y] once, ${canGrant ? "[s] for the session, " : ""}[n] no: `);
      const answer = typed.trim().toLowerCase();
      if (/^(y|yes|once)$/.test(answer)) return { verdict: "once" };
      if (/^(s|session)$/.test(answer) && canGrant) return { verdict: "session" };
      if (/^no?$/.test(answer)) {
        return { verdict: "deny", reason: (await read(`${FEEDBACK}: `)).trim() || undefined };
      }
    }
  } catch (error) {
    if (signal.aborted) tell("The question was answered elsewhere, or withdrawn.", "dim");
    else if (closed.signal.aborted || (error as Error).name === "AbortError") return { verdict: "deny" };
    else throw error;
    return undefined;
  } finally {
    terminal.close();
  }
}

function describe({ title, subject, change, notes }: ApprovalText): void {
  tell(`\n${title}:`, "bold");
  tell(indent(subject));
  for (const { sign, text } of change) tell(`  ${sign} ${text}`, SIGN_STYLES[sign]);
  for (const note of notes) tell(note);
}

async function dropTypeAhead(signal: AbortSignal, meanwhile: () => void): Promise<void> {
  const drop = (keys: Buffer) => keys.includes("\x03") && interrupt();
  // Raw mode also hands over a line that was begun and not ended.
  process.stdin.setRawMode(true).on("data", drop).resume();
  meanwhile();
  await sleep(IGNORE_KEYS_MS, undefined, { signal }).catch(() => {});
  // A stalled process runs its timers before it reads what has come.
  await new Promise(setImmediate);
  process.stdin.off("data", drop);
}

function interrupt(): void {
  process.kill(process.pid, "SIGINT");
}
