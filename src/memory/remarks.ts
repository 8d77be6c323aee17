/** What someone asked in so many words to have kept. Nothing is guessed. */
import type { Fact } from "./facts.ts";

const LONGEST_REMARK = 400;

const BY_USER =
  /(?:^|[.!?]\s+)(?:and |also,? |please )*remember(?: that | this: *|: *|, | (?=to ))(.+?)(?=[.!?](?:\s|$)|$)/gim;
const BY_AGENT = /^[-* ]*(learning|open question|answered)[* ]*:[* ]*(.+)$/gim;

/** Tells agents the form that `agentRemarks` reads. */
export const HOW_TO_NOTE =
  'To keep a lasting fact about this project for later sessions, add a line "Learning: ..." to your answer. "Open question: ..." and "Answered: <the question>" work alike.';

type Remark = Omit<Fact, "time">;

export function userRemarks(prompt: string): Remark[] {
  return [...prompt.matchAll(BY_USER)].flatMap(([, text = ""]) => learning(text, true));
}

export function agentRemarks(answer: string): Remark[] {
  return [...answer.matchAll(BY_AGENT)].flatMap(([, label = "", text = ""]): Remark[] => {
    if (/^l/i.test(label)) return learning(text, false);
    const isOpen = /^o/i.test(label) && text.length <= LONGEST_REMARK;
    return [{ topic: "questions", key: plain(text), text: isOpen ? text.trim() : undefined, weight: 1 }];
  });
}

/** "The port is 80" and "The port is 81" have one subject, so they disagree. */
function learning(said: string, fromUser: boolean): Remark[] {
  const text = said
    .trim()
    .replace(/^to /, "")
    .replace(/^./, (first) => first.toUpperCase());
  if (text.length > LONGEST_REMARK) return [];
  const subject = /^(\S+ \S.{0,60}?)(?:: | (?:is|are|uses?|runs? on|lives? in|goe?s? (?:in|to)) )/.exec(text)?.[1];
  return [
    { topic: "learnings", key: plain(subject ?? text), text, weight: fromUser ? 10 : 1, ...(fromUser && { fromUser }) },
  ];
}

function plain(text: string): string {
  return text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim();
}
