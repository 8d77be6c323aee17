/** `covey run` and `covey resume`, which differ only in where the session comes from. */

import { ROOT } from "../../core/paths.ts";
import { codingTools, openSession, Refusal } from "../../index.ts";
import { dreamLater } from "../dream-later.ts";
import { type RunFlags, sessionOptions } from "../flags.ts";
import { headless } from "../headless.ts";
import { checkOwnRoot } from "../own-root.ts";

type Flags = RunFlags & { rerun?: string[]; done?: string[] };

/** After these, resuming with no prompt tries again, rather than repeating the old outcome. */
const UNFINISHED = ["error", "empty", "max_steps", "truncated"];

/** Several times what the largest context window holds. */
const LONGEST_PROMPT = 20_000_000;

export async function run(words: string[], flags: Flags, resume?: string): Promise<void> {
  // In `--team "Fix the tests"`, the flag has taken the prompt for its optional name.
  if (typeof flags.team === "string" && /\s/.test(flags.team)) {
    return await run([flags.team, ...words], { ...flags, team: true }, resume);
  }
  const options = sessionOptions(flags);
  if (resume !== undefined) checkOwnRoot(resume, options);
  const prompt = resume !== undefined && words.length === 0 ? undefined : await promptOf(words, flags);
  const session = await openSession({ ...options, resume, tools: codingTools() });
  const start = () => {
    for (const word of ["rerun", "done"] as const) for (const node of flags[word] ?? []) session.markNode(node, word);
    const { pending, lastStop = "done" } = session.state.agents.get(ROOT) ?? {};
    // A prompt would begin a new run, and leave the workflow behind.
    const mustAsk = !pending && UNFINISHED.includes(lastStop) && !session.hasUnfinishedWorkflow;
    return session.run(prompt ?? (mustAsk ? "Go on." : undefined));
  };
  await headless(session, start, flags);
  dreamLater(session);
}

async function promptOf(words: string[], { team }: Flags): Promise<string> {
  const typed = words.join(" ");
  const isPiped = typed === "-" || (words.length === 0 && !process.stdin.isTTY);
  const prompt = (isPiped ? await readStdin() : typed).trim();
  if (prompt) return prompt;
  if (typeof team === "string")
    throw new Refusal(`--team took "${team}" as the team's name. Put the prompt before it.`);
  throw new Refusal('There is no prompt. Give one, as in `covey run "Fix the failing test"`, or pipe it in.');
}

async function readStdin(): Promise<string> {
  let text = "";
  for await (const chunk of process.stdin.setEncoding("utf8")) {
    text += chunk;
    if (text.length > LONGEST_PROMPT) {
      throw new Refusal(`The prompt has over ${LONGEST_PROMPT} characters. Save it as a file, and name that instead.`);
    }
  }
  return text;
}
