import { createInterface } from "node:readline/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { changeOf } from "../../core/change.ts";
import type { Decision } from "../../core/events.ts";
import { brief } from "../../core/text.ts";
import type { Question } from "../../tree/approvals.ts";
import { indent, SIGN_STYLES } from "../format.ts";
import { tell } from "../output.ts";

/** Keys pressed before a question could be read are not its answer. */
const DEAF_MS = 250;

/** Gives nothing if the question was withdrawn. */
export async function ask(question: Question): Promise<Decision | undefined> {
  const { signal, rules } = question;
  if (signal.aborted) return undefined;
  await dropTypeAhead(signal, () => describe(question));

  const closed = new AbortController();
  const terminal = createInterface({ input: process.stdin, output: process.stderr, historySize: 0 });
  // In raw mode Ctrl-C is only a key.
  terminal.on("SIGINT", interrupt).on("close", () => closed.abort());
  const read = (prompt: string) => terminal.question(prompt, { signal: AbortSignal.any([signal, closed.signal]) });
  try {
    for (;;) {
      const typed = await read(`Allow it? [y] once, ${rules.length > 0 ? "[s] for the session, " : ""}[n] no: `);
      const answer = typed.trim().toLowerCase();
      if (/^(y|yes|once)$/.test(answer)) return { verdict: "once" };
      if (/^(s|session)$/.test(answer) && rules.length > 0) return { verdict: "session" };
      if (/^no?$/.test(answer)) {
        return { verdict: "deny", reason: (await read("Tell the agent why (optional): ")).trim() || undefined };
      }
    }
  } catch (error) {
    if (signal.aborted) tell("The question was withdrawn.", "dim");
    else if (closed.signal.aborted || (error as Error).name === "AbortError") return { verdict: "deny" };
    else throw error;
    return undefined;
  } finally {
    terminal.close();
  }
}

function describe({ agent, tool, subject, reason, rules, input, recommendation, evidence = [] }: Question): void {
  tell(`\n${agent} asks to use ${tool}:`, "bold");
  tell(indent(subject));
  const { url, replace_all } = Object(input);
  if (tool === "web_fetch" && url) tell(indent(String(url)));
  const change = changeOf(tool, input);
  for (const { sign, text } of change ?? []) tell(`  ${sign} ${text}`, SIGN_STYLES[sign]);
  if (change && replace_all) tell("  In every place.");
  tell(reason);
  if (recommendation) tell(`It recommends: ${recommendation}`);
  for (const each of evidence) tell(`• ${each}`);
  if (rules.length > 0)
    tell(`A yes for the session allows: ${rules.map((rule) => brief(rule, 160)).join(", ")}`, "dim");
}

async function dropTypeAhead(signal: AbortSignal, meanwhile: () => void): Promise<void> {
  const drop = (keys: Buffer) => keys.includes("\x03") && interrupt();
  // Raw mode also hands over a line that was begun and not ended.
  process.stdin.setRawMode(true).on("data", drop).resume();
  meanwhile();
  await sleep(DEAF_MS, undefined, { signal }).catch(() => {});
  // A stalled process runs its timers before it reads what has come.
  await new Promise(setImmediate);
  process.stdin.off("data", drop);
}

function interrupt(): void {
  process.kill(process.pid, "SIGINT");
}
