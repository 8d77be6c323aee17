import { isatty } from "node:tty";
import type { Approver } from "../../index.ts";

export function canAskHere(): boolean {
  return isatty(0) && isatty(2);
}

/** Asks at the terminal, one question at a time. */
export function terminalApprover(): Approver {
  let previous: Promise<unknown> = Promise.resolve();
  return (question) => {
    const answer = previous.then(async () => (await import("./ask.ts")).ask(question));
    // The answer may decide other questions too, which takes until the next turn of the loop.
    previous = answer.catch(() => {}).then(() => new Promise(setImmediate));
    return answer;
  };
}
