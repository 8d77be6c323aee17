export const TOPICS = {
  learnings: "Learnings",
  commands: "Commands that worked",
  fixes: "Errors, and what fixed them",
  files: "Files that matter",
  questions: "Open questions",
} as const;

export type Topic = keyof typeof TOPICS;

/** One thing that a session showed. */
export interface Fact {
  topic: Topic;
  /** Facts with one key are about the same thing, and the newest stands. */
  key: string;
  /** One line of Markdown. Absent where the session showed that the fact no longer holds. */
  text?: string;
  time: number;
  /** What this one session adds to its rank. */
  weight: number;
  /** The user said it, so no agent can overrule it. */
  fromUser?: boolean;
}

export type Finding = Omit<Fact, "time">;

export const idOf = ({ topic, key }: Finding) => `${topic} ${key}`;

function linesByTopic(facts: Fact[]): Map<Topic, string[]> {
  const topics = Object.keys(TOPICS) as Topic[];
  return new Map(topics.map((topic) => [topic, facts.flatMap((fact) => (fact.topic === topic && fact.text) || [])]));
}

export function markdownOf(facts: Fact[]): string {
  const filled = [...linesByTopic(facts)].filter(([, lines]) => lines.length > 0);
  return filled
    .map(([topic, lines]) => [`## ${TOPICS[topic]}`, ...lines.map((line) => `- ${line}`)].join("\n"))
    .join("\n\n");
}
