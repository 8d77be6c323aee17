/**
 * MCP doesn't acknowledge answers, and a host may cancel a call while its answer is on the way. Messages arrive in
 * order, though, so the reply to a later ping shows that the host read the answer and hadn't cancelled the call.
 */
import type { RequestId } from "@modelcontextprotocol/server";
import type { OutsideMail } from "../../session/outside/mail.ts";

/** For a host that replies to no ping. The protocol has had none since its revision 2026-07-28. */
const GRACE_MS = 1000;

/** Confirms the mail in an answer, unless the call's cancellation comes first. */
export class Handover {
  readonly #mail: OutsideMail;
  readonly #unconfirmed = new Map<RequestId, { receipt: number[]; timer: NodeJS.Timeout }>();

  constructor(mail: OutsideMail) {
    this.#mail = mail;
  }

  /** The call's answer will have this mail. */
  track(call: RequestId, receipt: number[]): void {
    if (receipt.length === 0) return;
    this.#finish(call, "confirm");
    this.#unconfirmed.set(call, { receipt, timer: setTimeout(() => this.#finish(call, "confirm"), GRACE_MS) });
  }

  /** The call's answer has been written. */
  answered(call: RequestId, ping: () => Promise<unknown>): void {
    const confirm = () => this.#finish(call, "confirm");
    if (this.#unconfirmed.has(call)) ping().then(confirm, () => {});
  }

  cancelled(call: RequestId): void {
    this.#finish(call, "release");
  }

  confirmAll(): void {
    for (const call of this.#unconfirmed.keys()) this.#finish(call, "confirm");
  }

  #finish(call: RequestId, outcome: "confirm" | "release"): void {
    const mail = this.#unconfirmed.get(call);
    if (!mail) return;
    this.#unconfirmed.delete(call);
    clearTimeout(mail.timer);
    this.#mail[outcome](mail.receipt);
  }
}
