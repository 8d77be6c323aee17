/** The selected agent: its facts, its transcript, and the means to steer it. */
import { type KeyboardEvent, useState } from "react";
import type { Agent } from "../../../client/state.ts";
import { stopPrompt, traitsOf } from "../../../display/agents.ts";
import { spendOf } from "../../../display/figures.ts";
import { agentDisplayStatus } from "../../../display/status.ts";
import { brief, counted, inert } from "../../../display/text.ts";
import { useCommands, useSession } from "../data/session.ts";
import { Problem } from "../parts/frame.tsx";
import { Glyph, Pill } from "../parts/status.tsx";
import { TranscriptView } from "./transcript.tsx";

const MOST_TASKS = 5;

export function AgentPane({ agent }: { agent: Agent }) {
  const { moment, presence } = useSession();
  const { path, spec, own } = agent;
  const { runningTasks, suspended } = moment.state;
  const tasks = suspended ? [] : [...runningTasks].filter(({ owner }) => owner === path).slice(-MOST_TASKS);
  return (
    <section className="agent" aria-label="Agent">
      <header>
        <div className="what">
          <h2 title={path}>{path}</h2>
          <small title={spec.model}>
            {[...traitsOf(spec), counted(own.usage.requests, "request"), spendOf(own.usage)].join("  ·  ")}
          </small>
        </div>
        <Pill of={agentDisplayStatus(agent, moment.state)} />
      </header>
      {tasks.map(({ id, kind, description, activity }) => (
        <div key={id} className="task">
          <Glyph of="running" />
          <span className="what">
            <strong>{inert(brief(description, 200))}</strong>
            <small>{[kind, activity].filter(Boolean).join("  ·  ")}</small>
          </span>
        </div>
      ))}
      <TranscriptView agent={agent} />
      {presence === "steerable" && <Steering agent={agent} />}
    </section>
  );
}

function Steering({ agent: { path, pending, dependants } }: { agent: Agent }) {
  const { canSteer } = useSession();
  const { command, problem } = useCommands();
  const [text, setText] = useState("");
  const send = async () => {
    if (!text.trim()) return;
    setText("");
    if (!(await command("followUp", { path, text }))) setText((typed) => text + typed);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    void send();
  };
  return (
    <fieldset className="steering" disabled={!canSteer}>
      <textarea
        aria-label="Message"
        rows={2}
        placeholder={pending ? "Steer this agent" : "Give this agent more work"}
        value={text}
        onChange={({ target }) => setText(target.value)}
        onKeyDown={onKeyDown}
      />
      <div className="actions">
        <button type="button" className="primary" disabled={!text.trim()} onClick={send}>
          Send
        </button>
        <button type="button" disabled={!pending} onClick={() => command("interrupt", { path })}>
          Interrupt
        </button>
        <button
          type="button"
          disabled={!pending && !dependants}
          onClick={() => confirm(stopPrompt(path)) && command("stop", { path })}
        >
          Stop
        </button>
      </div>
      <Problem text={problem} />
    </fieldset>
  );
}
