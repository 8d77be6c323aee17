/** The rows of one agent's conversation that are in sight. Only those are drawn, and only those are read. */
import type { Entry, Transcript } from "../display/transcript.ts";
import type { Reader } from "./reader.ts";
import { answerRows, entryRows, type Look } from "./views/entry.ts";
import { dim, hang, tint } from "./views/text.ts";

type Streaming = Transcript["streaming"];

export class Pager {
  readonly path: string;
  readonly #reader: Reader;
  readonly #drawn = new WeakMap<Entry, Look & { rows: string[] }>();
  /** How many rows the user has scrolled back. */
  #back = 0;
  /** The entries while the user is scrolled back. New ones are left out, and older pages are added. */
  #held?: { entries: Entry[]; streaming: Streaming; isAll: boolean };

  constructor(reader: Reader, path: string) {
    this.#reader = reader;
    this.path = path;
  }

  get isBack(): boolean {
    return this.#back > 0;
  }

  /** Scrolls down by so many rows, or up if negative. */
  scroll(rows: number): void {
    this.#back = Math.max(0, this.#back - rows);
    if (this.#back === 0) this.#held = undefined;
  }

  /** `opening` is drawn above the first entry, and `closing` below the last. */
  rows(look: Look, height: number, opening: string[], closing: string[]): string[] {
    const { entries, streaming, dropped } = this.#reader.thread(this.path).transcript;
    const source = this.#held ?? { entries: [...entries], streaming, isAll: dropped === 0 };
    const wanted = height + this.#back;
    const blocks = [[...streamRows(source.streaming, look.width, wanted), ...closing]];
    let count = blocks[0]?.length ?? 0;
    let below: Entry | undefined;
    for (let taken = 0; count < wanted; taken++) {
      const [oldest] = source.entries;
      if (taken === source.entries.length && oldest && !source.isAll) {
        source.entries.unshift(...this.#reader.pageBefore(this.path, oldest));
        source.isAll = taken === source.entries.length;
      }
      const entry = source.entries.at(-1 - taken);
      const rows = entry ? this.#rowsOf(this.#reader.current(entry), look) : opening;
      if (entry && rows.length === 0) continue;
      // There is no blank row between calls that take one row each.
      const isShortCall = entry?.kind === "call" && rows.length === 1;
      const gap = below && !(isShortCall && below.kind === "call") ? [""] : [];
      blocks.push([...rows, ...gap]);
      count += rows.length + gap.length;
      below = entry;
      if (!entry) break;
    }
    this.#back = Math.max(0, Math.min(this.#back, count - height));
    this.#held = this.#back > 0 ? source : undefined;
    const end = count - this.#back;
    return blocks
      .reverse()
      .flat()
      .slice(Math.max(0, end - height), end);
  }

  #rowsOf(entry: Entry, look: Look): string[] {
    const known = this.#drawn.get(entry);
    if (known?.width === look.width && known.whole === look.whole) return known.rows;
    const rows = entryRows(entry, look);
    this.#drawn.set(entry, { ...look, rows });
    return rows;
  }
}

function streamRows({ text, reasoning }: Streaming, width: number, most: number): string[] {
  if (text.trim()) return ["", ...answerRows(text, width, most)];
  const thought = reasoning
    .slice(-width * 4)
    .toWellFormed()
    .trim();
  return thought ? ["", ...hang(dim("∴ "), tint(thought, "dim", "italic"), width).slice(0, 6)] : [];
}
