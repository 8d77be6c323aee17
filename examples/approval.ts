/** A tool of your own, whose large calls need approval. Run it with `npx node examples/approval.ts`. */
import { defineTool, openSession } from "covey-agents";
import { byAgent, call, scriptedModel } from "covey-agents/testing";
import * as z from "zod";

const refund = defineTool({
  name: "refund",
  description: "Pay an order's money back.",
  input: z.object({ order: z.string(), dollars: z.number().positive() }),
  needsApproval: ({ dollars }) => dollars > 100 && `A refund of $${dollars} is over the limit.`,
  run: ({ order, dollars }) => `Refunded $${dollars} for ${order}.`,
});

// The scripted model asks for two refunds, and answers with what it was told.
const calls = [call("refund", { order: "A-1", dollars: 20 }), call("refund", { order: "B-2", dollars: 900 })];
const model = scriptedModel(byAgent({ "/root": [calls, ({ last }) => last] }));

await using session = await openSession({
  model,
  discover: false,
  tools: [refund],
  approve({ agent, reason }) {
    console.log(`${agent} asks: ${reason}`);
    return { verdict: "deny" };
  },
});

const result = await session.run("Refund orders A-1 and B-2.");
console.log(result.text);
