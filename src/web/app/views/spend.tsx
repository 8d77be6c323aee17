import { noUsage, totalOf, type Usage } from "../../../client/state.ts";
import { shortCount, tokensOf, USAGE_COLUMNS, usageCells } from "../../../display/figures.ts";
import { useSession } from "../data/session.ts";
import { AgentLink } from "../parts/frame.tsx";
import { Rows } from "../parts/rows.tsx";

export function Spend() {
  const { state } = useSession().moment;
  const { agents, run, opened } = state;
  const ranked = [...agents.values()].sort((a, b) => tokensOf(b.own.usage) - tokensOf(a.own.usage));
  const most = tokensOf(ranked[0]?.own.usage ?? noUsage()) || 1;
  const bar = (kind: string, tokens: number) => <i className={kind} style={{ width: `${(100 * tokens) / most}%` }} />;
  return (
    <section className="spend" aria-label="Spend">
      <div className="toolbar">
        <span className="key">
          <i className="cached" />
          Cached input
        </span>
        <span className="key">
          <i className="model" />
          Other input
        </span>
        <span className="key">
          <i className="tool" />
          Output
        </span>
        <span className="aside">
          Budget used in this run: {shortCount(run.tokens)}
          {opened?.budget && ` of ${shortCount(opened.budget.tokens)}`}
        </span>
      </div>
      <div className="line titles">
        {["Agent", "", ...USAGE_COLUMNS].map((title) => (
          <span key={title}>{title}</span>
        ))}
      </div>
      <div className="line total">
        <span>All agents</span>
        <span />
        <Figures usage={totalOf(state)} />
      </div>
      <Rows items={ranked} height={34}>
        {({ path, own: { usage } }) => (
          <div key={path} className="line">
            <AgentLink path={path} />
            <span className="bar">
              {bar("cached", usage.cached_input_tokens)}
              {bar("model", usage.input_tokens - usage.cached_input_tokens)}
              {bar("tool", usage.output_tokens)}
            </span>
            <Figures usage={usage} />
          </div>
        )}
      </Rows>
    </section>
  );
}

function Figures({ usage }: { usage: Usage }) {
  return usageCells(usage).map((cell, at) => <span key={USAGE_COLUMNS[at]}>{cell}</span>);
}
