import type { Extension } from "covey-agents";

/** Gives children in worktrees the project's tests, hides customers' addresses, and wants no loose ends. */
const houseRules: Extension = {
  name: "house-rules",
  beforeSpawn: ({ options }) => (options.merge ? { options: { ...options, check: "npm test" } } : undefined),
  afterToolCall: ({ output }) => ({
    output: { text: output.text.replace(/[\w.+-]+@[\w-]+\.[a-z]{2,}/gi, "[address]") },
  }),
  beforeResult: ({ text }) => (text.includes("TODO") ? { deny: "Finish what you marked as TODO." } : undefined),
};

export default houseRules;
