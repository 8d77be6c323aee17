/** The text that is being typed, with the usual keys of a shell and the history of what was sent. */
import stringWidth from "string-width";
import type { Press } from "./keys.ts";
import { tint, wrap } from "./views/text.ts";

/** The most code units that one character is taken to have. */
const LONGEST_CHARACTER = 32;

export class Editor {
  #before = "";
  #after = "";
  readonly #history: string[];
  /** How far back in the history the text is from, and what was typed before going there. */
  #back = 0;
  #draft = "";
  #cut = "";
  readonly #segmenter = new Intl.Segmenter();

  constructor(history: string[]) {
    this.#history = history;
  }

  get text(): string {
    return this.#before + this.#after;
  }

  set text(text: string) {
    [this.#before, this.#after] = [text, ""];
  }

  /** Empties it, and remembers the text. */
  take(): string {
    const { text } = this;
    if (text.trim() && text !== this.#history.at(-1)) this.#history.push(text);
    this.text = "";
    this.#back = 0;
    return text;
  }

  /** Whether Enter sends. After a backslash it starts a line instead. */
  enter(): boolean {
    if (!this.#before.endsWith("\\")) return true;
    this.#before = `${this.#before.slice(0, -1)}\n`;
    return false;
  }

  press({ key, text }: Press): void {
    if (text !== undefined) this.#before += text.replace(/\r\n?/g, "\n");
    else if (["ctrl-j", "alt-enter", "shift-enter"].includes(key)) this.#before += "\n";
    else if (key === "ctrl-y") this.#before += this.#cut;
    else if (key === "up" || key === "down") this.#changeLine(key === "up" ? -1 : 1);
    else if (key === "backspace" || key === "shift-backspace") this.#remove(this.#character(-1));
    else if (key === "delete" || key === "ctrl-d") this.#remove(this.#character(1));
    else {
      this.#move(this.#stepOf(key));
      this.#cut = this.#remove(this.#cutOf(key)) || this.#cut;
    }
  }

  /** The rows near the cursor, and its place in them. */
  layout(width: number, height: number): { rows: string[]; x: number; y: number } {
    const reach = width * height;
    const before = tint(this.#before.slice(-reach).normalize());
    const lines = `${before}${tint(this.#after.slice(0, reach).normalize())} `.split("\n");
    const rows: string[] = [];
    let [x, y, left] = [0, 0, before.length];
    for (const line of lines) {
      for (const row of wrap(line, width, { trim: false })) {
        if (left >= 0) [x, y] = [stringWidth(row.slice(0, left)), rows.length];
        left -= row.length;
        rows.push(row);
      }
      left--;
    }
    const top = Math.max(0, y - height + 1);
    return { rows: rows.slice(top, top + height), x, y: y - top };
  }

  #stepOf(key: string): number {
    if (key === "left" || key === "right") return this.#character(key === "left" ? -1 : 1);
    if (["ctrl-left", "alt-left", "alt-b"].includes(key)) return this.#word(-1);
    if (["ctrl-right", "alt-right", "alt-f"].includes(key)) return this.#word(1);
    if (key === "home" || key === "ctrl-a") return this.#line(-1);
    return key === "end" || key === "ctrl-e" ? this.#line(1) : 0;
  }

  #cutOf(key: string): number {
    if (key === "ctrl-w" || key === "alt-backspace") return this.#word(-1);
    if (key === "alt-d") return this.#word(1);
    if (key === "ctrl-u") return this.#line(-1);
    return key === "ctrl-k" ? this.#line(1) : 0;
  }

  /** This and the next two give the distance to a boundary, negative for one before the cursor. */
  #character(way: number): number {
    const near = way < 0 ? this.#before.slice(-LONGEST_CHARACTER) : this.#after.slice(0, LONGEST_CHARACTER);
    return way * ([...this.#segmenter.segment(near)].at(way < 0 ? -1 : 0)?.segment.length ?? 0);
  }

  #word(way: number): number {
    if (way > 0) return /^\s*\S*/.exec(this.#after)?.[0].length ?? 0;
    const words = this.#before.trimEnd();
    return Math.max(words.lastIndexOf(" "), words.lastIndexOf("\n")) + 1 - this.#before.length;
  }

  #line(way: number): number {
    return way < 0 ? this.#before.lastIndexOf("\n") + 1 - this.#before.length : `${this.#after}\n`.indexOf("\n");
  }

  #move(distance: number): void {
    const passed = this.#remove(distance);
    if (distance < 0) this.#after = passed + this.#after;
    else this.#before += passed;
  }

  #remove(distance: number): string {
    const removed = distance < 0 ? this.#before.slice(distance) : this.#after.slice(0, distance);
    if (distance < 0) this.#before = this.#before.slice(0, distance);
    else this.#after = this.#after.slice(distance);
    return removed;
  }

  /** Moving past the first or last line goes through the history. */
  #changeLine(way: number): void {
    if (!(way < 0 ? this.#before : this.#after).includes("\n")) {
      this.#recall(this.#back - way);
      return;
    }
    const column = stringWidth(this.#before.slice(this.#before.lastIndexOf("\n") + 1));
    this.#move(this.#line(way) + way);
    this.#move(this.#line(-1));
    let [reached, distance] = [0, 0];
    for (const { segment } of this.#segmenter.segment(this.#after.slice(0, this.#line(1)))) {
      reached += stringWidth(segment);
      if (reached > column) break;
      distance += segment.length;
    }
    this.#move(distance);
  }

  #recall(back: number): void {
    if (back < 0 || back > this.#history.length) return;
    if (this.#back === 0) this.#draft = this.text;
    this.#back = back;
    this.text = back === 0 ? this.#draft : (this.#history.at(-back) ?? "");
  }
}
