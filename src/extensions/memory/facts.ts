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
  /** Facts with one key are about the same thing, and the newest wins. */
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

export function markdownOf(facts: Fact[]): string {
  return Object.entries(TOPICS)
    .flatMap(([name, title]) => {
      const lines = facts.filter(({ topic, text }) => topic === name && text).map(({ text }) => `- ${text}`);
      return lines.length > 0 ? [`## ${title}`, ...lines].join("\n") : [];
    })
    .join("\n\n");
}
