/** What fast-check chooses, and shrinks after a failure. The first value of each list is the plainest. */
import * as fc from "fast-check";
import { ACTIONS } from "./host.ts";

const action = fc.record({
  name: fc.constantFrom(...Object.entries(ACTIONS).flatMap(([name, [weight]]) => Array(weight).fill(name))),
  /** Ticks since the action before it. */
  after: fc.nat(14),
});

export const plans = fc.noBias(
  fc.record({
    /** Decides the model's moves, all delays and the order of what is due together. */
    dice: fc.noShrink(fc.nat()),
    /** After this many requests the model only gives final answers. */
    moves: fc.integer({ min: 1, max: 24 }),
    faultRate: fc.constantFrom(0, 0.05, 0.15, 0.4),
    hasApprover: fc.constantFrom(true, true, true, false),
    actions: fc.array(action, { maxLength: 8, size: "max" }),
    settings: fc.record({
      delivery: fc.constantFrom("push", "on-wait"),
      team: fc.constantFrom(false, true),
      permissions: fc.constantFrom("workspace", "workspace", "ask", "full", "read-only"),
      budget: fc.constantFrom(10_000_000, 200_000, 40_000, 12_000, 5000),
      contextWindow: fc.constantFrom(128_000, 3000, 2200),
      maxRunning: fc.constantFrom(16, 1, 2, 3),
      whenFull: fc.constantFrom("queue", "queue", "queue", "reject"),
      maxDepth: fc.constantFrom(3, 2, 1),
      maxAgents: fc.constantFrom(200, 200, 3),
      maxSteps: fc.constantFrom(200, 200, 3),
      retries: fc.constantFrom(5, 1, 0),
      backgroundAfter: fc.constantFrom(120, 0.02),
      approvalTimeout: fc.constantFrom(undefined, undefined, 0.02),
      maxChatter: fc.constantFrom(12, 12, 2),
      toolTimeout: fc.constantFrom(600, 0.03),
    }),
  }),
);
