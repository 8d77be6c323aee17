/** `done` means that the model really gave a whole answer to all that was asked. Other results keep what was said. */
import assert from "node:assert/strict";
import { ROOT } from "../ledger.ts";
import { END } from "../model.ts";

const STATUSES = {
  done: "completed",
  budget_exceeded: "completed partial",
  max_steps: "completed partial",
  truncated: "completed partial",
  error: "errored",
  empty: "errored",
  invalid_output: "errored",
  interrupted: "interrupted partial",
  stopped: "shutdown partial",
};

export function honesty({ ledger, marks }) {
  /** By agent: the texts of its replies since it was asked, and whether the last thing it did was to answer. */
  const said = new Map();
  const answered = new Set();
  /** The root's result at the last moment when the tree was quiet and then went on. */
  let before = { seq: 0 };

  function judge({ agent, status, partial, stop_reason, body }) {
    assert.equal(`${status}${partial ? " partial" : ""}`, STATUSES[stop_reason], `${stop_reason} shows as ${status}.`);
    const texts = said.get(agent) ?? [];
    const isValidated = stop_reason === "done" && ledger.agents.get(agent).spec.output_schema;
    if (isValidated) assert(texts.includes(JSON.stringify(body.output)), `${agent} never gave its output.`);
    else
      for (const text of texts) assert(body.text.includes(text), `The result of ${agent} lacks ${text.slice(0, 9)}.`);
    if (stop_reason !== "done") return;
    assert(answered.has(agent), `${agent} is done without a whole answer to its latest mail.`);
    const unread = ledger
      .mailboxOf(agent)
      .values()
      .find(({ type }) => type === "mail");
    assert(!unread, `${agent} is done, and has not read letter ${unread?.seq}.`);
  }

  return {
    event(event) {
      const { type, agent } = event;
      if (ledger.isQuiet && type === "mail") before = { ...ledger.agents.get(ROOT).result, seq: ledger.seq };
      if (type === "delivered") answered.delete(agent);
      if (type === "replied") {
        const text = event.body.content.find((part) => part.type === "text")?.text ?? "";
        const isWhole = marks.get(/\[m\d+\]/.exec(text)?.[0])?.isAnswer && (text.endsWith(END) || text.endsWith("}"));
        if (isWhole) answered.add(agent);
        else answered.delete(agent);
        said.set(agent, [...(said.get(agent) ?? []), text.trim()]);
      }
      if (type !== "agent_result") return;
      judge(event);
      said.delete(agent);
      answered.delete(agent);
    },

    ran({ status, stop_reason, suspended, since }) {
      if (suspended) return assert.notEqual(status, "completed", "A suspended run shows as completed.");
      // The next run can begin and end before the commit that reports this one.
      if (before.seq > since && before.stop_reason === stop_reason) return;
      const { result } = ledger.agents.get(ROOT);
      if (ledger.isQuiet && result?.seq > ledger.run.start) {
        assert.equal(stop_reason, result.stop_reason, `The run is ${stop_reason}, and its root ${result.stop_reason}.`);
      }
    },
  };
}
