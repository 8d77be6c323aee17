/** Mail that the host takes stays unacknowledged, and counts as delivered only once the host confirms it. */
import { type MailEvent, renderMail } from "../../core/envelope.ts";
import type { Event } from "../../core/events.ts";
import { ROOT } from "../../core/paths.ts";
import type { UnreadMessage } from "../../core/state.ts";
import { deliver, deliverable, hasMail, take } from "../../tree/mail.ts";
import type { Tree } from "../../tree/tree.ts";
import { TREE, until } from "../../tree/until.ts";
import { expectedBy } from "../../tree/wait.ts";

/** Mail that the host has taken, and has yet to `confirm` or `release`. */
export interface Delivery {
  /** For the host's model to read. */
  text: string;
  /** The numbers of the mail in `text`, for `confirm` or `release`. They hold in later processes too. */
  receipt: number[];
}

/** An outside root's mailbox. */
export class OutsideMail {
  readonly #tree: Tree;

  /** @internal */
  constructor(tree: Tree) {
    this.#tree = tree;
  }

  /** Whether the root still has a result to come from an agent or a task. */
  get isExpected(): boolean {
    return expectedBy(this.#tree, ROOT).length > 0;
  }

  /** Takes all waiting mail, oldest first. Gives undefined if there is none. */
  async take(): Promise<Delivery | undefined> {
    const messages = this.#waiting();
    take(this.#tree, ROOT, messages);
    return messages.length > 0 ? await deliveryOf(this.#tree, messages) : undefined;
  }

  /** Waits for mail and takes it. Gives undefined once none can come. */
  async next(given?: AbortSignal): Promise<Delivery | undefined> {
    const tree = this.#tree;
    const signal = AbortSignal.any([tree.signal, given ?? []].flat());
    const attempt = () => (this.#waiting().length > 0 || !this.isExpected || tree.state.suspended ? true : undefined);
    await until(tree, [ROOT, TREE], attempt, { signal });
    return await this.take();
  }

  /** Calls back whenever new mail waits to be taken. */
  subscribe(listener: () => void): Disposable {
    const { feed } = this.#tree;
    const look = () => hasMail(this.#tree, this.#tree.registry.root) && listener();
    const hear = (event: Event) => this.#mailbox?.has(event.seq) && queueMicrotask(look);
    feed.on("event", hear);
    return { [Symbol.dispose]: () => void feed.off("event", hear) };
  }

  /** Records this mail as delivered. Confirming twice does no harm. */
  confirm(receipt: number[]): void {
    if (!this.#tree.signal.aborted) deliver(this.#tree, ROOT, this.#untrack(receipt));
  }

  /** The host didn't get this mail, so it waits again. */
  release(receipt: number[]): void {
    if (this.#untrack(receipt).length > 0 && !this.#tree.signal.aborted) this.#tree.touch(ROOT);
  }

  get #mailbox() {
    return this.#tree.state.mailboxes.get(ROOT);
  }

  #waiting(): UnreadMessage[] {
    return deliverable(this.#tree, this.#tree.registry.root);
  }

  #untrack(receipt: number[]): UnreadMessage[] {
    const messages = [...new Set(receipt)].flatMap((seq) => this.#mailbox?.get(seq) ?? []);
    for (const message of messages) this.#tree.unacknowledged.delete(message);
    return messages;
  }
}

/**
 * Waits for the commit, so that the host never hears of what a crash could undo.
 * @internal
 */
export async function deliveryOf({ journal, deps }: Tree, messages: UnreadMessage[], heading = ""): Promise<Delivery> {
  const receipt = messages.map(({ seq }) => seq);
  const mail = receipt.map((seq): MailEvent => journal.event<MailEvent["type"]>(seq));
  await journal.committed();
  return { text: [heading, renderMail(mail, deps.folder.spill)].filter(Boolean).join("\n\n"), receipt };
}
