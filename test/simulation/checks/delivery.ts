/** Each letter is in its recipient's mailbox, or else exactly once in what the model receives. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { BOARD, HOST } from "../ledger.ts";

const SAVED = /Read the whole in (\S+)\]/;
const LETTER =
  /<task-notification (?:agent|task)="(.*?)" status="(.*?)"[^>]*>\n(.*?)\n<\/task-notification>|<notice>|from="board">|^\[m\d+\]$/gms;

export function delivery(world) {
  const { ledger } = world;
  /** For each agent, the `delivered` letters and `epoch` events that made its history. */
  const histories = new Map([[HOST, []]]);
  const lastReplies = new Map();
  const collected = [];

  function deliver({ agent, mail, seq, call }) {
    const mailbox = ledger.mailboxOf(agent);
    for (const number of mail) {
      const letter = mailbox.get(number);
      assert(letter, `${agent} was given letter ${number}, which is not in its mailbox.`);
      const overtaken = mailbox.values().find((each) => each.type === "mail" && !mail.includes(each.seq));
      assert(letter.type !== "mail" || !(overtaken?.seq < number), `Letter ${number} overtook ${overtaken?.seq}.`);
      const isPushed = letter.type !== "mail" && call === undefined && agent !== HOST;
      assert(!isPushed || world.plan.settings.delivery === "push", `Result ${number} came without a wait.`);
      histories.get(agent).push({ seq, letter });
    }
  }

  return {
    event(event) {
      const { type, agent, seq, spec } = event;
      assert.equal(seq, ledger.seq + 1, "The journal skipped or repeated an event.");
      if (type === "delivered") deliver(event);
      if (type === "replied") lastReplies.set(agent, seq);
      if (type === "epoch" && event.body !== undefined) {
        const history = histories.get(agent);
        const unread = history.filter((each) => each.letter && each.seq > (lastReplies.get(agent) ?? each.seq));
        history.push({ seq, unread });
      }
      if (type === "spawned") {
        const inherited = spec.fork?.turns === "all" && histories.get(agent.replace(/\/[^/]+$/, ""));
        // A digest stands in the first message, as a summary does.
        const start = spec.fork ? [{ seq, unread: [] }] : [];
        histories.set(agent, inherited ? inherited.filter((each) => each.seq <= spec.fork.until) : start);
      }
    },

    request({ agent, request: { messages }, isSummary }) {
      if (isSummary) return;
      const history = histories.get(agent);
      const start = history.findLastIndex(({ unread }) => unread);
      const received = messages.slice(start < 0 ? 0 : 1).filter(({ role }) => role !== "assistant");
      const text = received.map((message) => message.text).join("\n");
      const due = history.slice(start + 1).map(({ letter }) => signOf(letter));
      assert.deepEqual(signsIn(text).sort(), due.sort(), `${agent} received ${signsIn(text)}, and was due ${due}.`);

      for (const [, shown, file] of text.matchAll(/">\n([^<]*?)\n\[Cut\. Read the whole in (\S+)\]/g)) {
        assert(readFileSync(file, "utf8").startsWith(shown), `${file} holds another text than its result's.`);
      }
      if (!history[start]?.unread.length) return;
      const file = SAVED.exec(messages[0].text.slice(-200))?.[1];
      const kept = signsIn(`${file?.includes("latest-") ? readFileSync(file, "utf8") : ""}\n${messages[0].text}`);
      for (const { letter } of history[start].unread) {
        assert(kept.includes(signOf(letter)), `Compaction dropped ${signOf(letter)}, which ${agent} had not read.`);
      }
    },

    collected({ path, text }) {
      const isIt = ({ letter }) => letter.agent === path && letter.body.text === text && !collected.includes(letter);
      const entry = histories.get(HOST).find(isIt);
      assert(entry, `The host got a result of ${path} twice, or before it was committed.`);
      collected.push(entry.letter);
    },

    rest() {
      const { mailboxes } = world.session.state;
      for (const [address, mailbox] of ledger.mailboxes) {
        const held = [...(mailboxes.get(address)?.keys() ?? [])];
        assert.deepEqual(held, [...mailbox.keys()], `The mailbox of ${address} holds [${held}].`);
      }
    },
  };
}

function signOf(letter) {
  if (letter.from === BOARD) return 'from="board">';
  if (letter.type === "mail") return letter.kind === "notice" ? "<notice>" : letter.body;
  const text = letter.type === "agent_result" ? `${letter.error} ${letter.body.text}` : "";
  return `${letter.id ?? letter.agent} ${letter.status} ${firstMark(text)}`;
}

function signsIn(text) {
  return [...text.matchAll(LETTER)].map(([whole, from, status, body]) =>
    from ? `${from} ${status} ${firstMark(body)}` : whole,
  );
}

function firstMark(text) {
  return /\[m\d+\]/.exec(text)?.[0] ?? "";
}
