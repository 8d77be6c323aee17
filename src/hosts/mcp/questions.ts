/** Approvals by elicitation. A server may ask only within a call, so questions wait for the host's next `wait_agent`. */

import { EventEmitter } from "node:events";
import { acceptedContent, type InputRequests, inputRequired } from "@modelcontextprotocol/server";
import { ROOT } from "../../core/paths.ts";
import type { Approver, Decision, Question } from "../../index.ts";
import { decisionOf, dialogOf } from "../question.ts";

export class Questions extends EventEmitter<{ asked: [] }> {
  /** Known once the host has made a call. */
  canAsk?: boolean;
  readonly #open = new Map<string, { question: Question; decide(decision: Decision): void }>();

  readonly approve: Approver = (question) => {
    // The root's own call is still running, so it can't return to ask the question.
    if (this.canAsk === false || question.agent === ROOT) return unaskable(question);
    const { promise, resolve } = Promise.withResolvers<Decision>();
    this.#open.set(question.id, { question, decide: resolve });
    question.signal.addEventListener("abort", () => this.#open.delete(question.id));
    this.emit("asked");
    return promise;
  };

  /** Only the oldest, since a yes for the session may answer the others. */
  next(): InputRequests | undefined {
    if (!this.canAsk) for (const [id, { question }] of this.#open) this.#decide(id, unaskable(question));
    const [first] = this.#open.values();
    if (!first) return undefined;
    const { text, choices } = dialogOf(first.question);
    const decision = { type: "string", title: "Decision", enum: choices } as const;
    const requestedSchema = { type: "object", properties: { decision }, required: ["decision"] };
    return { [first.question.id]: inputRequired.elicit({ message: text, requestedSchema } as Elicitation) };
  }

  answer(responses: Record<string, unknown> = {}): void {
    for (const id of Object.keys(responses)) this.#decide(id, decisionOf(acceptedContent(responses, id)?.decision));
  }

  #decide(id: string, decision: Decision): void {
    this.#open.get(id)?.decide(decision);
    this.#open.delete(id);
  }
}

type Elicitation = Parameters<typeof inputRequired.elicit>[0];

function unaskable({ rules }: Question): Decision {
  const flags =
    rules.map((rule) => `--allow ${JSON.stringify(rule)}`).join(" ") ||
    "--permissions full, unless an ask rule or an extension asks";
  return { verdict: "deny", reason: `there is no way to ask the user, who can allow it with covey mcp ${flags}` };
}
