/** The agents at work, redrawn in place. It is hidden while a question waits for its answer. */

import { brief, table } from "../../core/text.ts";
import { doingOf, placeOf } from "../../display/agents.ts";
import { durationOf, spendOf } from "../../display/figures.ts";
import { paint, spinnerFrame } from "../../display/terminal.ts";
import { openApprovals, type Session } from "../../index.ts";

const REDRAW_MS = 125;
const MOST_AGENTS = 10;

/** With wrapping off, each line takes one row however wide its characters are. */
const [NO_WRAP, WRAP] = ["\x1b[?7l", "\x1b[?7h"];
const [UP, ERASE_ROW] = ["\x1b[A", "\x1b[2K"];

export class LiveView implements Disposable {
  readonly #session: Session;
  readonly #began = performance.now();
  readonly #timer = setInterval(() => this.redraw(), REDRAW_MS).unref();
  #log = "";
  #height = 0;
  #isAway = false;

  constructor(session: Session) {
    this.#session = session;
  }

  /** A line that stays, above the view. */
  log(line: string): void {
    this.#log += `${line}\n`;
  }

  makeWay(): void {
    if (!this.#isAway) this.#draw([]);
    this.#isAway = true;
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
    this.#draw([]);
  }

  redraw(): void {
    if (openApprovals(this.#session.state).length > 0) this.makeWay();
    else {
      this.#isAway = false;
      this.#draw(this.#lines());
    }
  }

  #draw(lines: string[]): void {
    // Row by row, since some terminals copy a screen that is cleared at once to their history.
    const erase = this.#height > 0 ? `\r${ERASE_ROW}${(UP + ERASE_ROW).repeat(this.#height)}` : "";
    const view = lines.length > 0 ? `${NO_WRAP}${lines.join("\n")}${WRAP}\n` : "";
    process.stderr.write(erase + this.#log + view);
    this.#log = "";
    this.#height = lines.length;
  }

  #lines(): string[] {
    const { state, id } = this.#session;
    const [height, width] = [process.stderr.rows || 24, process.stderr.columns || 80];
    const room = Math.max(0, Math.min(MOST_AGENTS, height - 3));
    // The oldest first: they are the ones that have a slot.
    const shown = [...state.busy.values().take(room)];
    const rows = shown.map((agent) => [
      `${agent.path} ${placeOf(agent.spec)}`.trimEnd(),
      spendOf(agent.own.usage),
      brief(doingOf(agent, state), width),
    ]);
    const more = state.busy.size - shown.length;
    const elapsed = performance.now() - this.#began;
    const agents = `${state.busy.size} of ${state.agents.size} at work`;
    return [
      paint(`${spinnerFrame()} ${agents}, ${spendOf(state.run.usage)}, ${durationOf(elapsed)}, session ${id}`, "cyan"),
      ...table(rows).map((row) => paint(`  ${row}`)),
      ...(more > 0 ? [paint(`  and ${more} more`, "dim")] : []),
    ];
  }
}
