/**
 * MCP has no receipts, and a host's word that it gave up on a call can cross the answer on its way. Both directions
 * keep their order, though, so the reply to a ping shows that the host has read the answer and not given up before.
 */
import type { RequestId } from "@modelcontextprotocol/server";
import type { OutsideMail } from "../../session/outside/mail.ts";

/** For a host that replies to no ping. The protocol has had none since its revision 2026-07-28. */
const GRACE_MS = 1000;

/** Confirms the mail in an answer, unless the call's cancellation comes first. */
export class Handover {
  readonly #mail: OutsideMail;
  readonly #lent = new Map<RequestId, { receipt: number[]; timer: NodeJS.Timeout }>();

  constructor(mail: OutsideMail) {
    this.#mail = mail;
  }

  /** The call's answer will have this mail. */
  lend(call: RequestId, receipt: number[]): void {
    if (receipt.length === 0) return;
    this.#settle(call, "confirm");
    this.#lent.set(call, { receipt, timer: setTimeout(() => this.#settle(call, "confirm"), GRACE_MS) });
  }

  /** The call's answer has been written. */
  answered(call: RequestId, ping: () => Promise<unknown>): void {
    const confirm = () => this.#settle(call, "confirm");
    if (this.#lent.has(call)) ping().then(confirm, () => {});
  }

  cancelled(call: RequestId): void {
    this.#settle(call, "release");
  }

  confirmAll(): void {
    for (const call of this.#lent.keys()) this.#settle(call, "confirm");
  }

  #settle(call: RequestId, outcome: "confirm" | "release"): void {
    const lent = this.#lent.get(call);
    if (!lent) return;
    this.#lent.delete(call);
    clearTimeout(lent.timer);
    this.#mail[outcome](lent.receipt);
  }
}
