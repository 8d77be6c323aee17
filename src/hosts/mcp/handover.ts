/** MCP has no receipts. A host that gave up on a call says so, though, and that can cross the answer on its way. */
import type { RequestId } from "@modelcontextprotocol/server";
import type { OutsideMail } from "../../session/outside/mail.ts";

const GRACE_MS = 1000;

/** Confirms the mail in an answer, unless the call's cancellation follows. */
export class Handover {
  readonly #mail: OutsideMail;
  readonly #sent = new Map<RequestId, { receipt: number[]; timer: NodeJS.Timeout }>();

  constructor(mail: OutsideMail) {
    this.#mail = mail;
  }

  sent(call: RequestId, receipt: number[]): void {
    if (receipt.length === 0) return;
    this.#settle(call, "confirm");
    this.#sent.set(call, { receipt, timer: setTimeout(() => this.#settle(call, "confirm"), GRACE_MS) });
  }

  cancelled(call: RequestId): void {
    this.#settle(call, "release");
  }

  confirmAll(): void {
    for (const call of this.#sent.keys()) this.#settle(call, "confirm");
  }

  #settle(call: RequestId, outcome: "confirm" | "release"): void {
    const sent = this.#sent.get(call);
    if (!sent) return;
    this.#sent.delete(call);
    clearTimeout(sent.timer);
    this.#mail[outcome](sent.receipt);
  }
}
