import type { Extension } from "covey-agents";

/** Asks before any command that would publish a package. */
const publishGuard: Extension = {
  name: "publish-guard",
  instructions: "Publishing a package needs the user's approval.",
  beforeToolCall: ({ tool, input }) =>
    tool === "bash" && /\bnpm\s+publish\b/.test(input.command) ? { ask: "This publishes a package." } : undefined,
};

export default publishGuard;
