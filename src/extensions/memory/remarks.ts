/** Notes that the user or an agent explicitly asked to keep. Nothing is guessed. */
import { hash } from "node:crypto";
import type { Finding } from "./facts.ts";

const LONGEST_REMARK = 400;

const BY_USER =
  /(?:^(?:[-*] )?|[.!?] +)(?:and |also,? |please,? ){0,3}remember(?: that | this: *|: *|, | (?=to ))(.+?)(?=(?<!\b(?:e\.g|i\.e|vs))[.!?](?:\s|$)|$)/gim;
const BY_AGENT = /^[-* ]*(learning|open question|answered)[* ]*:[* ]*(.+)$/gim;
const ANYWHERE = /(?:learning|open question|answered)[* ]{0,4}:[* ]*(.+)/gi;
/** Code blocks and quotations are someone else's words. */
const PASTED = /^ *(```|~~~)[\s\S]*?(?:^ *\1|(?![\s\S]))|^ *>.*/gm;

/** Things that have one value at a time. */
const SETTING =
  /^(.*?\b(?:port|version|branch|manager|runner|framework|formatter|linter|name|url|host|command|folder|directory|owner|limit|timeout))(?::| is) /i;
const LAST_NUMBER = / v?\d[\d.]*$/;
const YES_OR_NO = /\b(?:always|never|not|no longer|do not|don t)\b ?/g;

/** Tells agents the form that `agentRemarks` reads. */
export const HOW_TO_NOTE =
  'To keep a lasting fact about this project for later sessions, add a line "Learning: ..." to your answer. "Open question: ..." and "Answered: <the question>" work alike.';

export function userRemarks(prompt: string): Finding[] {
  return [...prompt.replace(PASTED, "").matchAll(BY_USER)].flatMap(([, text = ""]) => learning(text, true));
}

/** The notes in an agent's answer, except those that only repeat a tool's output. */
export function agentRemarks(answer: string, quoted: Set<string>): Finding[] {
  return [...answer.replace(PASTED, "").matchAll(BY_AGENT)].flatMap(([, label = "", text = ""]): Finding[] => {
    if (text.length > LONGEST_REMARK || quoted.has(plain(text)) || /^(none|n a|)$/.test(plain(text))) return [];
    if (/^l/i.test(label)) return learning(text, false);
    // An answer is stored as its key alone, where the detector could no longer tell a secret.
    const key = hash("sha1", plain(text.replace(/\?.*/, ""))).slice(0, 16);
    return [{ topic: "questions", key, text: /^o/i.test(label) ? text.trim() : undefined, weight: 1 }];
  });
}

/** Whatever in a tool's output has the form of an agent's remark. */
export function quotedRemarks(output: string): string[] {
  return [...output.matchAll(ANYWHERE)].map(([, text = ""]) => plain(text));
}

function learning(said: string, fromUser: boolean): Finding[] {
  const text = said.trim().replace(/^to /, "");
  if (text.length > LONGEST_REMARK) return [];
  return [{ topic: "learnings", key: subjectOf(text), text, weight: fromUser ? 10 : 1, ...(fromUser && { fromUser }) }];
}

/**
 * The key under which a new learning replaces an old one. In doubt the keys differ: "The API is slow" and "The API is
 * public" both hold.
 */
function subjectOf(text: string): string {
  return plain(SETTING.exec(text)?.[1] ?? text.replace(LAST_NUMBER, "")).replace(YES_OR_NO, "");
}

function plain(text: string): string {
  return text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim();
}
