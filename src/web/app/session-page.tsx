import type { ComponentType } from "react";
import { type Agent, isQuiet, ROOT, type State, statusOf, teamOf, totalOf, workflowsOf } from "../../client/state.ts";
import { dollars, durationOf, percent, shortCount, tokensOf } from "../../display/figures.ts";
import { howToResume, isStart, sessionDisplayStatus, sessionStatusOf, titleOf } from "../../display/session.ts";
import { brief } from "../../display/text.ts";
import type { Moment } from "./data/moment.ts";
import { go, useRoute } from "./data/route.ts";
import { SessionContext, useEvents, useFollowedSession, useSession } from "./data/session.ts";
import { Empty, Header, Problem } from "./parts/frame.tsx";
import { Pill } from "./parts/status.tsx";
import { AgentPane } from "./views/agent.tsx";
import { Approvals } from "./views/approvals.tsx";
import { Board } from "./views/board.tsx";
import { Changes } from "./views/changes.tsx";
import { Mail } from "./views/mail.tsx";
import { Replay } from "./views/replay.tsx";
import { Spend } from "./views/spend.tsx";
import { TimelineView } from "./views/timeline.tsx";
import { AgentTree } from "./views/tree.tsx";
import { Workflows } from "./views/workflow.tsx";

const VIEWS: { name: string; View: ComponentType; count?: (moment: Moment) => number }[] = [
  { name: "timeline", View: TimelineView },
  { name: "workflow", View: Workflows, count: ({ state }) => workflowsOf(state).size },
  { name: "spend", View: Spend },
  { name: "mail", View: Mail, count: ({ mail }) => mail.length },
  { name: "changes", View: Changes, count: ({ changes }) => changes.length },
  { name: "board", View: Board, count: ({ state }) => teamOf(state).items.size },
];

export function SessionPage({ id }: { id: string }) {
  const session = useFollowedSession(id);
  const { presence, problem, moment } = session;
  return (
    <SessionContext value={session}>
      <Header>{presence && <Summary />}</Header>
      <Problem text={problem} />
      {moment.state.suspended && !isQuiet(moment.state) && (
        <p className="notice">
          Suspended. {moment.state.suspended.message} {howToResume(id, moment.state.agents.get(ROOT)?.spec)}
        </p>
      )}
      {presence ? <Panes /> : !problem && <Empty>Reading the journal…</Empty>}
    </SessionContext>
  );
}

function Panes() {
  const { moment, headers } = useSession();
  const route = useRoute();
  const { agents } = moment.state;
  const agent = agents.get(route.agent ?? "") ?? firstToRead(moment.state);
  const view = route.view ?? (headers.some(({ type }) => type === "workflow_started") ? "workflow" : "timeline");
  const View = VIEWS.find(({ name }) => name === view)?.View ?? TimelineView;
  return (
    <>
      <div className="panes">
        <AgentTree selected={agent} />
        <main>
          <Approvals />
          <nav className="tabs" aria-label="Views">
            {VIEWS.map(({ name, count }) => (
              <button type="button" key={name} aria-current={name === view} onClick={() => go({ view: name })}>
                {name}
                {!!count?.(moment) && <small>{shortCount(count(moment))}</small>}
              </button>
            ))}
          </nav>
          <View />
        </main>
        {agent && <AgentPane key={agent.path} agent={agent} />}
      </div>
      <Replay />
    </>
  );
}

/** A workflow may never wake the root. Once it is over, its failure is what the user came for. */
function firstToRead(state: State): Agent | undefined {
  const begun = [...state.agents.values()].filter((agent) => agent.begun);
  const isAboutFailure = begun[0]?.parent && isQuiet(state);
  const failed = isAboutFailure && begun.find((agent) => statusOf(agent, state) === "errored");
  return failed || begun[0] || state.agents.get(ROOT);
}

function Summary() {
  const { id, headers, moment, now } = useSession();
  const { state } = moment;
  const start = headers.find(isStart);
  const [first] = useEvents<"mail" | "task_started">(start ? [start.seq] : []).values();
  const title = first ? titleOf(first) : id;
  const usage = totalOf(state);
  const figures = {
    agents: state.agents.size,
    "at work": !state.suspended && state.busy.size,
    errored: [...state.agents.values()].filter((agent) => statusOf(agent, state) === "errored").length,
    tokens: shortCount(tokensOf(usage)),
    cached: usage.input_tokens > 0 && percent(usage.cached_input_tokens, usage.input_tokens),
    cost: usage.usd !== undefined && dollars(usage.usd),
    elapsed: durationOf(now - (start?.time ?? now)),
  };
  return (
    <>
      <title>{`${brief(title, 50)} · Covey`}</title>
      <div className="what">
        <h1>{title}</h1>
        <small>{[id, state.agents.get(ROOT)?.spec.model, state.opened?.cwd].filter(Boolean).join("  ·  ")}</small>
      </div>
      <Pill of={sessionDisplayStatus(sessionStatusOf(state))} />
      <dl className="figures">
        {Object.entries(figures).map(
          ([name, figure]) =>
            !!figure && (
              <div key={name} data-figure={name}>
                <dt>{name}</dt>
                <dd>{figure}</dd>
              </div>
            ),
        )}
      </dl>
    </>
  );
}
