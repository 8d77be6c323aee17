import type { Approver, AttachedClient } from "../../index.ts";

/** Puts one agent's requests in another process to an approver here. Disposing withdraws those still open. */
export async function relayApprovals(client: AttachedClient, agent: string, approve: Approver): Promise<Disposable> {
  const open = new Map<string, AbortController>();
  const subscription = client.subscribe(async (event) => {
    if (event.type === "approval_decided") open.get(event.id)?.abort();
    if (event.type !== "approval_requested" || event.agent !== agent) return;
    const asking = new AbortController();
    open.set(event.id, asking);
    const decision = await approve({ ...event, input: event.body.input, signal: asking.signal });
    // It is refused if someone else has decided meanwhile.
    if (decision) await client.command("decide", { id: event.id, decision }).catch(() => {});
  });
  await client.registerApprover();
  return {
    [Symbol.dispose]() {
      subscription[Symbol.dispose]();
      for (const asking of open.values()) asking.abort();
    },
  };
}
