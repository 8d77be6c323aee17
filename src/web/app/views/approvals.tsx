import { useMemo, useState } from "react";
import { type Approval, type Decision, openApprovals } from "../../../client/state.ts";
import { approvalText, FEEDBACK } from "../../../display/calls.ts";
import { inert } from "../../../display/text.ts";
import { useCommands, useEvents, useSession } from "../data/session.ts";
import { Diff } from "../parts/call.tsx";
import { AgentLink, Problem } from "../parts/frame.tsx";

/** The oldest open request. The others queue behind it. */
export function Approvals() {
  const [first, ...others] = openApprovals(useSession().moment.state);
  const event = useEvents<"approval_requested">(first ? [first.seq] : []).get(first?.seq ?? 0);
  // Nothing can be allowed before all of it is shown.
  return first && event && <Question key={first.id} approval={first} input={event.body.input} queued={others.length} />;
}

function Question({ approval, input, queued }: { approval: Approval; input: unknown; queued: number }) {
  const { title, subject, change, notes, choices } = useMemo(() => approvalText(approval, input), [approval, input]);
  const { canSteer } = useSession();
  const { command, problem } = useCommands();
  const [feedback, setFeedback] = useState("");
  const decide = (verdict: Decision["verdict"]) =>
    command("decide", { id: approval.id, decision: { verdict, reason: feedback.trim() || undefined } });
  return (
    <section className="card question" aria-label="Approval" aria-live="polite">
      <header>
        <AgentLink path={approval.agent}>{title}</AgentLink>
        {queued > 0 && <span className="pill warn">{queued} more waiting</span>}
      </header>
      <pre>{inert(subject)}</pre>
      {change.length > 0 && <Diff lines={change} />}
      <small>{inert(notes.join("\n"))}</small>
      {canSteer && (
        <div className="actions">
          {choices.map(({ verdict, label }) => (
            <button
              type="button"
              key={verdict}
              className={verdict === "once" ? "primary" : ""}
              // The second half of a double click answers nothing.
              onClick={({ detail }) => detail < 2 && decide(verdict)}
            >
              {label}
            </button>
          ))}
          <input
            aria-label="Feedback"
            placeholder={FEEDBACK}
            value={feedback}
            onChange={({ target }) => setFeedback(target.value)}
          />
        </div>
      )}
      <Problem text={problem} />
    </section>
  );
}
