/** `covey run` and `covey resume`, which differ only in where the session comes from. */
import { text } from "node:stream/consumers";
import { Refusal } from "../../core/errors.ts";
import { openSession } from "../../session/open.ts";
import { codingTools } from "../../tools/coding/index.ts";
import { headless, type RunFlags, sessionOptions } from "../headless.ts";

export async function run(words: string[], flags: RunFlags, resume?: string): Promise<void> {
  const options = sessionOptions(flags);
  const prompt = resume !== undefined && words.length === 0 ? undefined : await promptOf(words);
  const session = await openSession({ ...options, resume, tools: codingTools() });
  await headless(session, () => session.run(prompt), flags);
}

async function promptOf(words: string[]): Promise<string> {
  const typed = words.join(" ");
  const isPiped = typed === "-" || (words.length === 0 && !process.stdin.isTTY);
  const prompt = (isPiped ? await text(process.stdin) : typed).trim();
  if (prompt) return prompt;
  throw new Refusal('There is no prompt. Give one, as in `covey run "Fix the failing test"`, or pipe it in.');
}
