/** Lists of any length, of which only a part is in the document. */
import { type ReactNode, useEffect, useRef, useState } from "react";

const SPARE_ROWS = 8;
const PAGE = 50;

interface RowsProps<Item> {
  items: Item[];
  height: number;
  /** The index of a row to bring into view. */
  reveal?: number;
  children(item: Item, index: number): ReactNode;
}

/** Rows of one height. */
export function Rows<Item>({ items, height, reveal = -1, children }: RowsProps<Item>) {
  const frame = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  useEffect(() => {
    const element = frame.current;
    if (!element || reveal < 0) return;
    const lowest = (reveal + 1) * height - element.clientHeight;
    element.scrollTop = Math.max(Math.min(element.scrollTop, reveal * height), lowest);
  }, [reveal, height]);
  const first = Math.max(0, Math.min(Math.floor(top / height), items.length) - SPARE_ROWS);
  const shown = items.slice(first, first + Math.ceil(screen.height / height) + 4 * SPARE_ROWS);
  return (
    <div className="rows" ref={frame} onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}>
      <div style={{ height: items.length * height, paddingTop: first * height, gridAutoRows: height }}>
        {shown.map((item, index) => children(item, first + index))}
      </div>
    </div>
  );
}

/** A page of the items, latest first, and the buttons that turn it. */
export function usePage<Item>(items: Item[]): [page: Item[], buttons: ReactNode] {
  const [chosen, setEnd] = useState(Infinity);
  const end = Math.min(chosen, items.length);
  const start = Math.max(0, end - PAGE);
  const buttons = items.length > PAGE && (
    <div className="pager">
      <button
        type="button"
        disabled={end === items.length}
        onClick={() => setEnd(end + PAGE < items.length ? end + PAGE : Infinity)}
      >
        Later
      </button>
      {start + 1} to {end} of {items.length}
      <button type="button" disabled={start === 0} onClick={() => setEnd(start)}>
        Earlier
      </button>
    </div>
  );
  return [items.slice(start, end).reverse(), buttons];
}
