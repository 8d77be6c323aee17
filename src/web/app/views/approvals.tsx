import { useState } from "react";
import { inert } from "../../../cli/inert.ts";
import type { Decision } from "../../../core/events.ts";
import type { Approval } from "../../../core/state.ts";
import { useEvents, useOrders, useSession } from "../data/session.ts";
import { CallInput } from "../parts/call.tsx";
import { AgentLink, Problem } from "../parts/frame.tsx";

/** The oldest open request. The others queue behind it. */
export function Approvals() {
  const { approvals } = useSession().moment.state;
  const [first, ...others] = approvals.values().filter(({ decision }) => !decision);
  return first && <Question key={first.id} approval={first} queued={others.length} />;
}

function Question({ approval, queued }: { approval: Approval; queued: number }) {
  const { id, seq, agent, tool, subject, reason, rules, recommendation, evidence = [] } = approval;
  const { canSteer } = useSession();
  const { order, problem } = useOrders();
  const [feedback, setFeedback] = useState("");
  const event = useEvents<"approval_requested">([seq]).get(seq);
  const choice = (verdict: Decision["verdict"], label: string) => (
    // Nothing is allowed before it is shown, and the second half of a double click answers nothing.
    <button
      type="button"
      className={verdict === "once" ? "primary" : ""}
      disabled={!event}
      onClick={({ detail }) =>
        detail < 2 && order({ type: "decide", id, decision: { verdict, reason: feedback.trim() || undefined } })
      }
    >
      {label}
    </button>
  );
  return (
    <section className="card question" aria-label="Approval" aria-live="polite">
      <header>
        <AgentLink path={agent} /> asks to use <code>{tool}</code>
        {queued > 0 && <span className="pill warn">{queued} more waiting</span>}
      </header>
      {tool !== "bash" && !subject.startsWith("{") && <code>{inert(subject)}</code>}
      {event && <CallInput tool={tool} input={event.body.input} />}
      <small>
        {inert([reason, recommendation && `Recommended: ${recommendation}`, ...evidence].filter(Boolean).join("\n"))}
      </small>
      {rules.length > 0 && <small>A yes for the session allows: {inert(rules.join(", "))}</small>}
      {canSteer && (
        <div className="actions">
          {choice("once", "Allow once")}
          {rules.length > 0 && choice("session", "Allow for the session")}
          {choice("deny", "Deny")}
          <input
            aria-label="Feedback"
            placeholder="Tell the agent why (optional)"
            value={feedback}
            onChange={({ target }) => setFeedback(target.value)}
          />
        </div>
      )}
      <Problem text={problem} />
    </section>
  );
}
