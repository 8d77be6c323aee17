import { memo, useEffect, useLayoutEffect, useMemo, useReducer, useRef, useState } from "react";
import { type Agent, type Event, type MailEvent, unreadOf } from "../../../client/state.ts";
import { callDisplayStatus, subjectOf } from "../../../display/calls.ts";
import { durationOf } from "../../../display/figures.ts";
import { badStatusOf, captionOf, endingOf, originOf } from "../../../display/remarks.ts";
import { resultDisplayStatus } from "../../../display/status.ts";
import { brief, counted, inert } from "../../../display/text.ts";
import { currentEntry, type Entry, mailEntry, Transcript } from "../../../display/transcript.ts";
import { follow } from "../data/requests.ts";
import { useEvents, useSession } from "../data/session.ts";
import { CallInput } from "../parts/call.tsx";
import { AgentLink, Empty } from "../parts/frame.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Glyph } from "../parts/status.tsx";

const PAGE = 100;
const MOST_MAIL = 20;
/** Within this many pixels of the end, the view follows what comes. */
const NEAR_END = 40;

export function TranscriptView({ agent }: { agent: Agent }) {
  const { path, spec, pending } = agent;
  const { state } = useSession().moment;
  const { entries, streaming } = useTranscript(path);
  const [limit, setLimit] = useState(PAGE);
  const unreadMail = unreadOf(state, path)
    .slice(0, MOST_MAIL)
    .map(({ seq }) => seq);
  const unread = useEvents<MailEvent["type"]>(unreadMail)
    .values()
    .filter(({ seq }) => unreadMail.includes(seq))
    .toArray();
  const frame = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) frame.current?.scrollTo(0, frame.current.scrollHeight);
  });
  const isStreaming = pending?.request !== undefined && !state.suspended;
  return (
    <div
      className="transcript"
      role="log"
      aria-label="Transcript"
      aria-live="off"
      ref={frame}
      onScroll={({ currentTarget: box }) => {
        isAtEnd.current = box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END;
      }}
    >
      {entries.length > limit ? (
        <button type="button" onClick={() => setLimit(limit + PAGE)}>
          Show earlier ({entries.length - limit})
        </button>
      ) : (
        spec.fork && <p className="rule">{originOf(agent)}</p>
      )}
      {!pending && entries.length + unreadMail.length === 0 && <Empty>This agent has had no turn.</Empty>}
      {entries.slice(-limit).map((entry) => (
        <EntryView key={entry.key} entry={currentEntry(entry, state)} />
      ))}
      {isStreaming &&
        (streaming.text ? (
          <Markdown text={streaming.text} />
        ) : (
          <p className="thinking">{inert(streaming.reasoning.slice(-300)) || "Thinking…"}</p>
        ))}
      {unread.length > 0 && <p className="rule">Not read yet</p>}
      {unread.map((mail) => (
        <EntryView key={mail.seq} entry={mailEntry(mail)} />
      ))}
    </div>
  );
}

/** Up to the present, or to the replay's position. */
function useTranscript(path: string): Transcript {
  const { id, moment, isReplay, presence, headers } = useSession();
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  const [{ events, mail, begin, live }] = useState(() => {
    const mail = new Map<number, MailEvent>();
    const begin = () => new Transcript(path, (seq) => mail.get(seq) as MailEvent);
    return { events: [] as Event[], mail, begin, live: begin() };
  });
  // A closed session holds one of the browser's few connections, not two. It is read again if it grows.
  const closedAt = presence === "closed" ? headers.length : undefined;
  useEffect(() => {
    const stop = follow(id, { agent: path, from: live.seq }, (message) => {
      if (message.type === "current" && closedAt !== undefined) stop();
      if (message.type === "delta") live.apply(message);
      else if (message.type === "events") {
        for (const each of message.mail) mail.set(each.seq, each);
        for (const event of message.events) live.apply(event);
        events.push(...message.events);
      } else return;
      redraw();
    });
    return stop;
  }, [id, path, events, mail, live, closedAt]);
  const count = isReplay ? events.findLastIndex(({ seq }) => seq <= moment.state.seq) + 1 : undefined;
  return useMemo(() => {
    if (count === undefined) return live;
    const past = begin();
    for (const event of events.slice(0, count)) past.apply(event);
    return past;
  }, [count, events, begin, live]);
}

const EntryView = memo(({ entry }: { entry: Entry }) => {
  switch (entry.kind) {
    case "prompt":
      return (
        <div className="mail-entry prompt">
          <small>You</small>
          <p>{inert(entry.text)}</p>
        </div>
      );
    case "mail":
      return (
        <div className="mail-entry">
          <small>
            {entry.label}
            {entry.label !== "notice" && (
              <>
                {" "}
                from <AgentLink path={entry.from} />
              </>
            )}
            {badStatusOf(entry) && `: ${entry.status}`}
          </small>
          <Markdown text={entry.text} />
        </div>
      );
    case "text":
      return <Markdown text={entry.text} />;
    case "reasoning":
    case "compaction":
      return (
        <details>
          <summary>
            <small>{entry.kind === "reasoning" ? "Reasoning" : captionOf(entry)}</small>
          </summary>
          <Markdown text={entry.text} />
        </details>
      );
    case "call":
      return <CallView call={entry} />;
    case "failure":
      return (
        <small className="bad" title={entry.text}>
          {captionOf(entry)}: {inert(brief(entry.text, 300))}
        </small>
      );
    case "reconfigured":
      return <p className="rule">{captionOf(entry)}</p>;
    case "result": {
      const { stop_reason, duration_ms, tool_calls, diffstat, merged, branch } = entry;
      const status = resultDisplayStatus(stop_reason);
      return (
        <div className="ending">
          <p className="rule">
            <Glyph of={status} />
            {[status, durationOf(duration_ms), counted(tool_calls, "call")].join(" · ")}
          </p>
          {diffstat && (
            <small>
              {merged ? "Merged" : `On ${branch}`}: {diffstat}
            </small>
          )}
          {(status === "errored" || status === "partial") && <p className="problem">{inert(endingOf(entry))}</p>}
        </div>
      );
    }
  }
});

function CallView({ call }: { call: Entry<"call"> }) {
  const { tool, input, output, approval, mail } = call;
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <details className="call" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary>
          <Glyph of={callDisplayStatus(call)} />
          <strong className="tool-name">{tool}</strong>
          <code>{inert(brief(subjectOf(call), 200))}</code>
        </summary>
        {isOpen && <CallInput tool={tool} input={input} />}
        {isOpen && approval?.decision && (
          <small>Approval: {[approval.decision.verdict, approval.decision.reason].filter(Boolean).join(", ")}</small>
        )}
        {isOpen && output?.text && <pre>{inert(output.text)}</pre>}
      </details>
      {output?.failed && !isOpen && <small className="bad">{inert(brief(output.text, 160))}</small>}
      {mail.slice(0, isOpen ? undefined : MOST_MAIL).map((entry) => (
        <EntryView key={entry.key} entry={entry} />
      ))}
    </>
  );
}
