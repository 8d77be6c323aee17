/** One customer's conversation is one session. */
import { openSession, type Session, type SessionOptions } from "covey-agents";
import { roles } from "./roles.ts";
import type { Customer, Shop } from "./shop.ts";
import { toolsFor } from "./tools.ts";

const TRIAGE = { mood: "What is this customer's mood?", language: "Which language is this message in?" };

/** `options.approve` reaches a person. Without it, a supervisor agent decides. */
export async function openDesk(shop: Shop, customer: Customer, options: SessionOptions) {
  const session: Session = await openSession({
    roles,
    role: customer.tier === "vip" ? "vip-desk" : "front-desk",
    tools: toolsFor(shop, customer),
    // In `full` mode nothing is escalated, so this is not left to the environment.
    permissions: "workspace",
    discover: false,
    ...options,
    approve: options.approve ?? ((question) => session.askSupervisor("supervisor", question)),
  });
  let isFirst = options.resume === undefined;

  return {
    session,
    async answer(message: string) {
      if (isFirst) await session.agent("/root").send(await triage(session, customer, message));
      isFirst = false;
      return await session.run(message);
    },
    async [Symbol.asyncDispose]() {
      shop.releaseSpecialist(customer);
      // A request that still waits for the supervisor is kept for the next process.
      await session.close({ suspend: true });
    },
  };
}

/** A query that fails costs one note, not the conversation. */
async function triage(session: Session, { id, tier }: Customer, message: string): Promise<string> {
  const context = `A customer wrote: ${JSON.stringify(message)}`;
  const results = await session.parallel(Object.values(TRIAGE), { role: "analyst", context });
  const notes = results.map(({ stop_reason, text }) => (stop_reason === "done" ? text : "unknown"));
  return `Customer ${id}, tier ${tier}. ${Object.keys(TRIAGE)
    .map((name, index) => `${name}: ${notes[index]}`)
    .join("; ")}.`;
}
