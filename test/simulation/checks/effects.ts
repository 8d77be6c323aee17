/** A call that reports success took effect, and none that changes anything takes effect twice. */
import assert from "node:assert/strict";
import { BOARD, HOST } from "../ledger.ts";

export function effects() {
  const taken = new Set();
  const finished = new Set();
  /** The tools that came to their end since the last crash. */
  const returned = new Set();
  /** A read doesn't wait for the commit of its start, so a crash can leave no trace of it. */
  const reads = new Set();
  const untraced = new Set();
  /** The marks of committed calls, by agent and call id. */
  const calls = new Map();

  function take(mark) {
    assert(!taken.has(mark), `${mark} took effect twice.`);
    taken.add(mark);
  }

  return {
    event(event) {
      const { type, agent, body } = event;
      if (type === "mail" && event.kind !== "notice" && event.from !== BOARD) take(body);
      if (type === "team_request" && event.to === HOST) take(body);
      if (type === "replied") {
        for (const { toolCallId, input } of body.content.filter((part) => part.type === "tool-call")) {
          calls.set(`${agent} ${toolCallId}`, input.mark ?? input.message);
        }
      }
      const mark = type === "tool_finished" && calls.get(`${agent} ${event.call}`);
      if (!mark) return;
      assert(!finished.has(mark), `The call with ${mark} has two results.`);
      assert(event.failed || taken.has(mark), `The call with ${mark} succeeded without any effect.`);
      const deniesIt = /^Interrupted before|^The request was denied/.test(body.text);
      assert(
        !deniesIt || !taken.has(mark) || untraced.has(mark),
        `The call with ${mark} took effect, and its result says it did not.`,
      );
      assert(!returned.has(mark) || !body.text.startsWith("Outcome unknown"), `The result of ${mark} was dropped.`);
      finished.add(mark);
    },

    tool({ mark, mutates, agent, call }) {
      assert(!finished.has(mark), `The call with ${mark} ran after it had finished.`);
      if (!mutates) reads.add(mark);
      if (!mutates) return void taken.add(mark);
      assert.equal(calls.get(`${agent} ${call}`), mark, `${mark} changed things before the journal had its call.`);
      take(mark);
    },

    crash() {
      returned.clear();
      for (const mark of reads) untraced.add(mark);
    },
    returned: (mark) => returned.add(mark),

    accepted: (mark) => assert(taken.has(mark), `The host's mail ${mark} was accepted, and is not in the journal.`),
  };
}
