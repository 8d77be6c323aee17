/** Carries the root's mail into Pi. Each delivery has its receipt in `details`, and counts once Pi's session shows it. */
import { inert } from "../../core/text.ts";
import type { Delivery, OutsideRoot } from "../../index.ts";
import type { Context, CustomMessage, Pi } from "./api.ts";

export const CUSTOM_TYPE = "covey";

interface Stamp {
  session: string;
  receipt: number[];
  /** Tells two pushes of the same mail apart. */
  delivery: number;
}

export class MailForwarder {
  readonly #pi: Pi;
  readonly #context: Context;
  readonly #root: OutsideRoot;
  /** The receipts that are on their way, by delivery. */
  readonly #underWay = new Map<number, number[]>();
  #deliveries = 0;
  #entriesRead = 0;

  constructor(pi: Pi, context: Context, root: OutsideRoot) {
    this.#pi = pi;
    this.#context = context;
    this.#root = root;
    // The last process may have ended between Pi's write and Covey's.
    this.confirm();
  }

  stamp({ receipt }: Delivery): { covey: Stamp } | undefined {
    if (receipt.length === 0) return undefined;
    this.#underWay.set(++this.#deliveries, receipt);
    return { covey: { session: this.#root.session.id, receipt, delivery: this.#deliveries } };
  }

  messageOf(delivery: Delivery): CustomMessage {
    return { customType: CUSTOM_TYPE, content: inert(delivery.text), display: true, details: this.stamp(delivery) };
  }

  /** As a steer, which also wakes Pi when it is idle. */
  push(delivery?: Delivery): void {
    if (delivery) this.#pi.sendMessage(this.messageOf(delivery), { deliverAs: "steer", triggerTurn: true });
  }

  /** Confirms all that Pi has stored. */
  confirm(): void {
    const entries = this.#context.sessionManager.getEntries();
    for (const { details, message } of entries.slice(this.#entriesRead)) {
      const stamp = this.#stampIn(details ?? Object(message).details);
      if (!stamp) continue;
      this.#root.mail.confirm(stamp.receipt);
      this.#underWay.delete(stamp.delivery);
    }
    this.#entriesRead = entries.length;
  }

  /** Between Pi's runs, what it hasn't stored was dropped, as Escape does with a queued steer. */
  recall(): void {
    this.confirm();
    for (const receipt of this.#underWay.values()) this.#root.mail.release(receipt);
    this.#underWay.clear();
  }

  /** A steer can also outlast an aborted run in Pi's queue, and turn up after its mail was sent again. */
  wasRecalled(details: unknown): boolean {
    const stamp = this.#stampIn(details);
    return stamp !== undefined && !this.#underWay.has(stamp.delivery);
  }

  #stampIn(details: unknown): Stamp | undefined {
    const stamp: Stamp | undefined = Object(details).covey;
    return stamp?.session === this.#root.session.id ? stamp : undefined;
  }
}
