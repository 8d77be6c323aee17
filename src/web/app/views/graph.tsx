import type { Point } from "@dagrejs/dagre";
import { type PointerEvent, type ReactNode, useEffect, useLayoutEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { shortCount, tokensOf } from "../../../display/figures.ts";
import { type DisplayStatus, LOOKS, type Tone } from "../../../display/status.ts";
import { type Layout, overallStatusOf, type Plan, type Unit } from "../data/graph.ts";
import { Glyph } from "../parts/status.tsx";

const MARGIN = 48;
const ZOOM = { least: 0.1, most: 2, step: 1.3, fitted: 1.15, legible: 0.85 };

interface GraphProps {
  plan: Plan;
  layout: Layout;
  units: Map<string, Unit[]>;
  selected?: string;
  onSelect(name: string): void;
  /** For the toolbar. */
  children: ReactNode;
}

export function GraphView({ plan, layout, units, selected, onSelect, children }: GraphProps) {
  const { width, height, node, isDense, places, edges } = layout;
  const frame = useRef<HTMLDivElement>(null);
  const [fit, setFit] = useState(1);
  const [chosen, setZoom] = useState<number | "fit">();
  // A graph that is too large to read whole starts at its first node, and scrolls.
  const wanted = chosen === "fit" ? fit : (chosen ?? Math.max(fit, ZOOM.legible));
  const zoom = Math.min(Math.max(wanted, ZOOM.least), ZOOM.most);
  useEffect(() => void frame.current?.querySelector(".node")?.scrollIntoView({ block: "center" }), []);
  useLayoutEffect(() => {
    const box = frame.current;
    if (!box) return;
    const measure = () =>
      setFit(Math.min(ZOOM.fitted, (box.offsetWidth - MARGIN) / width, (box.offsetHeight - MARGIN) / height));
    const observer = new ResizeObserver(measure);
    observer.observe(box, { box: "border-box" });
    measure();
    return () => observer.disconnect();
  }, [width, height]);
  const zoomBy = (factor: number) => {
    const box = frame.current;
    if (!box) return;
    const middle = (start: number, size: number, whole: number) => (start + size / 2) / whole;
    const [x, y] = [
      middle(box.scrollLeft, box.clientWidth, box.scrollWidth),
      middle(box.scrollTop, box.clientHeight, box.scrollHeight),
    ];
    flushSync(() => setZoom(zoom * factor));
    box.scrollTo(x * box.scrollWidth - box.clientWidth / 2, y * box.scrollHeight - box.clientHeight / 2);
  };
  const drag = ({ buttons, movementX, movementY, pointerType }: PointerEvent) => {
    if (buttons === 1 && pointerType === "mouse") frame.current?.scrollBy(-movementX, -movementY);
  };
  const side = (name: string, direction: 1 | -1): Point => {
    const { x = 0, y = 0 } = places.get(name) ?? {};
    return { x: x + (direction * node.width) / 2, y };
  };
  const statuses = new Map(plan.map(({ name }) => [name, overallStatusOf(name, units.get(name))]));
  const toneOf = (name: string) => LOOKS[statuses.get(name) ?? "pending"].tone;
  return (
    <>
      <div className="toolbar">
        {children}
        <span className="aside actions">
          <button type="button" aria-label="Zoom out" onClick={() => zoomBy(1 / ZOOM.step)}>
            −
          </button>
          <button type="button" aria-label="Zoom in" onClick={() => zoomBy(ZOOM.step)}>
            +
          </button>
          <button type="button" onClick={() => setZoom("fit")}>
            Fit
          </button>
        </span>
      </div>
      <div className="graph" ref={frame} onPointerMove={drag} data-dense={isDense}>
        <div style={{ width: width * zoom, height: height * zoom }}>
          <div style={{ width, height, scale: String(zoom) }}>
            <svg width={width} height={height} aria-hidden="true">
              {edges.map(({ from, to, points }) => {
                const tone = edgeTone(toneOf(from), toneOf(to));
                const route = [side(from, 1), ...points.slice(2, -2), side(to, -1)];
                return (
                  <path
                    key={`${from} ${to}`}
                    className={from === selected || to === selected ? "chosen" : tone}
                    d={curveThrough(route)}
                  />
                );
              })}
            </svg>
            {plan.map(({ name, command }) => {
              const { x = 0, y = 0 } = places.get(name) ?? {};
              const status = statuses.get(name) ?? "pending";
              return (
                <button
                  type="button"
                  key={name}
                  title={`${name}: ${status}`}
                  className={`node ${toneOf(name)}`}
                  aria-current={name === selected}
                  style={{ ...node, left: x - node.width / 2, top: y - node.height / 2 }}
                  onClick={() => onSelect(name)}
                >
                  <Glyph of={status} />
                  <span className="what">
                    <strong>{name}</strong>
                    <small>{detailOf(name, units.get(name) ?? [], status, command)}</small>
                  </span>
                </button>
              );
            })}
          </div>
        </div>
      </div>
    </>
  );
}

function edgeTone(from: Tone, to: Tone): Tone {
  if (to === "running") return to;
  return from === "good" || from === "bad" ? from : "idle";
}

function detailOf(name: string, units: Unit[], status: DisplayStatus, isCommand?: boolean): string {
  const elements = units.filter((unit) => unit.name !== name);
  const done = elements.filter((unit) => unit.status === "completed");
  if (elements.length > 0) return `${done.length} of ${elements.length} completed`;
  if (status !== "completed") return status;
  const usage = units[0]?.agent?.subtree.usage;
  return usage ? `${shortCount(tokensOf(usage))} tokens` : isCommand ? "command" : status;
}

/** An edge's path, horizontal at each of its points, so that it meets nodes at right angles. */
function curveThrough(points: Point[]): string {
  const parts = points.map(({ x, y }, index) => {
    const last = points[index - 1];
    return last ? `C${(last.x + x) / 2},${last.y} ${(last.x + x) / 2},${y} ${x},${y}` : `M${x},${y}`;
  });
  return parts.join("");
}
