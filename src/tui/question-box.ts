/** The one question in front of the user, and how far they are with it. */

import type { Client } from "../client/client.ts";
import { isQuiet, openApprovals } from "../client/state.ts";
import { approvalQuestion, type Choice, type Question, suspensionQuestion } from "./questions.ts";
import { around, clip, dim, rule, tint } from "./views/text.ts";

/** An Enter this soon after a question appeared was meant for something else. */
const IGNORE_KEYS_MS = 300;
const MOST_CHOICES = 8;

interface Open {
  /** What it is about, to know when it changes. */
  cause: object;
  question: Question;
  choice: number;
  top: number;
  /** When it was first drawn. */
  seen?: number;
  body?: { width: number; rows: string[] };
  overflows?: boolean;
}

export class QuestionBox {
  /** One that the user brought up. It comes before the session's. */
  asked?: Question;
  readonly #session: Client;
  #open?: Open;

  constructor(session: Client) {
    this.#session = session;
  }

  get choice(): Choice | undefined {
    const open = this.#current();
    return open?.question.choices[open.choice];
  }

  /** Whether the user can have read the question. */
  get isReady(): boolean {
    const seen = this.#current()?.seen;
    return this.asked !== undefined || (seen !== undefined && performance.now() - seen > IGNORE_KEYS_MS);
  }

  move(way: number): void {
    const open = this.#current();
    if (open) open.choice = Math.max(0, Math.min(open.choice + way, open.question.choices.length - 1));
  }

  /** Says whether there was anything to scroll. */
  scroll(rows: number): boolean {
    const open = this.#current();
    if (open?.overflows) open.top += rows;
    return open?.overflows === true;
  }

  /** In place of `rows`, while the user looks at something else. */
  reminder(width: number): string[] {
    const open = this.#current();
    if (!open) return [];
    [open.seen, open.overflows] = [undefined, false];
    return [rule(width, tint(open.question.title, "yellow") + dim(" · Esc to answer"), "yellow")];
  }

  rows(width: number, height: number): string[] {
    const open = this.#current();
    if (!open) return [];
    const { title, choices } = open.question;
    open.seen ??= performance.now();
    if (open.body?.width !== width) open.body = { width, rows: open.question.body(width - 2) };
    const body = open.body.rows;
    const labels = choices.map(({ label }, at) =>
      at === open.choice ? tint(`❯ ${label}`, "bold", "cyan") : tint(`  ${label}`),
    );
    const menu = around(labels, open.choice, Math.max(1, Math.min(MOST_CHOICES, height - 3)));
    const room = Math.max(1, height - menu.length - 2);
    open.overflows = body.length > room;
    open.top = Math.max(0, Math.min(open.top, body.length - room));
    const place = `rows ${open.top + 1} to ${open.top + room} of ${body.length} · PgUp and PgDn show the rest`;
    const waiting = this.asked ? 0 : this.#approvals().length - 1;
    return [
      rule(width, tint(title, "bold", "yellow") + (waiting > 0 ? dim(` · ${waiting} more waiting`) : ""), "yellow"),
      ...body.slice(open.top, open.top + room).map((row) => `  ${row}`),
      ...(body.length > 0 ? [open.overflows ? tint(`  ${place}`, "yellow") : ""] : []),
      ...menu.map((row) => clip(row, width)),
    ];
  }

  #approvals() {
    const { state } = this.#session;
    return state.suspended ? [] : openApprovals(state);
  }

  #current(): Open | undefined {
    const [asked, session] = [this.asked, this.#session];
    const { suspended } = session.state;
    const [approval] = this.#approvals();
    if (asked) return this.#show(asked, () => asked);
    if (suspended && !isQuiet(session.state))
      return this.#show(suspended, () => suspensionQuestion(session, suspended));
    return approval && this.#show(approval, () => approvalQuestion(session, approval));
  }

  #show(cause: object, question: () => Question): Open {
    if (this.#open?.cause !== cause) this.#open = { cause, question: question(), choice: 0, top: 0 };
    return this.#open;
  }
}
