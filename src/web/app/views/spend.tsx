import { compact, priceOf, tokensOf } from "../../../cli/format.ts";
import { ROOT } from "../../../core/paths.ts";
import { noUsage, type Usage } from "../../../core/usage.ts";
import { useSession } from "../data/session.ts";
import { AgentLink } from "../parts/frame.tsx";
import { Rows } from "../parts/rows.tsx";
import { cachedShare } from "../parts/words.ts";

export function Spend() {
  const { agents, run, opened } = useSession().moment.state;
  const ranked = [...agents.values()].sort((a, b) => tokensOf(b.own.usage) - tokensOf(a.own.usage));
  const most = tokensOf(ranked[0]?.own.usage ?? noUsage()) || 1;
  const bar = (kind: string, tokens: number) => <i className={kind} style={{ width: `${(100 * tokens) / most}%` }} />;
  const budget = opened?.settings.budget;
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
          Budget used in this run: {compact(run.tokens)}
          {typeof budget === "number" && ` of ${compact(budget)}`}
        </span>
      </div>
      <div className="line titles">
        {["Agent", "", "Requests", "Input", "Cached", "Output", "Cost"].map((title) => (
          <span key={title}>{title}</span>
        ))}
      </div>
      <div className="line total">
        <span>All agents</span>
        <span />
        <Figures usage={agents.get(ROOT)?.subtree.usage ?? noUsage()} />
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
  return (
    <>
      <span>{usage.requests}</span>
      <span>
        {usage.estimated && "~"}
        {compact(usage.input_tokens)}
      </span>
      <span>{cachedShare(usage)}</span>
      <span>{compact(usage.output_tokens)}</span>
      <span>{priceOf(usage)}</span>
    </>
  );
}
