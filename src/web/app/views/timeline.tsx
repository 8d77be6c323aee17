import { useState } from "react";
import { durationOf } from "../../../display/figures.ts";
import { useRoute } from "../data/route.ts";
import { useSession } from "../data/session.ts";
import { PHASES, type Span } from "../data/timeline.ts";
import { AgentLink, Empty } from "../parts/frame.tsx";
import { Rows } from "../parts/rows.tsx";

const STEPS_MS = [
  1,
  2,
  5,
  10,
  20,
  50,
  100,
  200,
  500,
  ...[1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 10_800, 43_200].map((s) => s * 1000),
];

export function TimelineView() {
  const { moment, now, headers, isReplay } = useSession();
  const { agent } = useRoute();
  const [isPathOnly, setPathOnly] = useState(false);
  const path = moment.timeline.criticalPath(now);
  const all = moment.timeline.lanes
    .values()
    .filter(({ spans }) => spans.length > 0)
    .toArray();
  if (all.length === 0) return <Empty>Nothing has run yet.</Empty>;
  const isCritical = (span: Span) => path.has(span);
  const lanes = isPathOnly ? all.filter(({ spans }) => spans.some(isCritical)) : all;
  const start = all.reduce((first, { spans }) => Math.min(first, spans[0]?.start ?? first), now);
  // A replay keeps the scale of the whole, so that nothing moves.
  const length = Math.max(1, (isReplay ? (headers.at(-1)?.time ?? now) : now) - start);
  const share = (ms: number) => `${(100 * ms) / length}%`;
  const place = (from: number, to: number) => ({ left: share(from - start), width: share(to - from) });
  const step = STEPS_MS.find((each) => length / each <= 7) ?? length / 4;
  const ticks = Array.from({ length: Math.ceil((length * 0.95) / step) }, (_, index) => index * step);
  return (
    <section className="timeline" aria-label="Timeline">
      <div className="toolbar">
        {Object.entries(PHASES).map(([phase, word]) => (
          <span key={phase} className="key">
            <i className={phase} />
            {word}
          </span>
        ))}
        <span className="key">
          <i className="critical" />
          Critical path
        </span>
        <label>
          <input type="checkbox" checked={isPathOnly} onChange={({ target }) => setPathOnly(target.checked)} /> Only the
          path
        </label>
      </div>
      <div className="lane axis">
        <span />
        <div>
          {ticks.map((tick) => (
            <span key={tick} className="tick" style={{ left: share(tick) }}>
              {tick ? durationOf(tick) : 0}
            </span>
          ))}
        </div>
      </div>
      <Rows items={lanes} height={lanes.length > 16 ? 24 : 40} reveal={lanes.findIndex(({ name }) => name === agent)}>
        {({ name, spans }, index) => (
          <div key={index} className="lane" aria-current={name === agent} data-critical={spans.some(isCritical)}>
            <AgentLink path={name} />
            <div style={{ backgroundSize: `${share(step)} 100%` }}>
              {spans.map(
                ({ phase, start, end = now }) =>
                  end > start && (
                    <i
                      key={start}
                      className={phase}
                      title={`${PHASES[phase]}: ${durationOf(end - start)}`}
                      style={place(start, end)}
                    />
                  ),
              )}
              {stretchesOf(spans, path).map(([from, to]) => (
                <i key={from} className="critical" style={place(from, to)} />
              ))}
            </div>
          </div>
        )}
      </Rows>
    </section>
  );
}

/** The lane's parts of the path, joined where they touch. */
function stretchesOf(spans: Span[], path: Map<Span, number>): [from: number, to: number][] {
  const stretches: [number, number][] = [];
  for (const span of spans) {
    const [end, last] = [path.get(span), stretches.at(-1)];
    if (end === undefined || end <= span.start) continue;
    if (last?.[1] === span.start) last[1] = end;
    else stretches.push([span.start, end]);
  }
  return stretches;
}
