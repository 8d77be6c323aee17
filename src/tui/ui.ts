/** What the user is looking at, and what each key does. All other state is the session's. */

import type { Client } from "../client/client.ts";
import { isQuiet, messageOf, ROOT } from "../client/state.ts";
import { agentsOf } from "../display/agents.ts";
import type { Style } from "../display/terminal.ts";
import { completionsOf, isCommand, runCommand } from "./commands.ts";
import { Editor } from "./editor.ts";
import { frameOf } from "./frame.ts";
import type { Press } from "./keys.ts";
import { Pager } from "./pager.ts";
import { QuestionBox } from "./question-box.ts";
import { type Choice, type Question, stopQuestion } from "./questions.ts";
import { Reader } from "./reader.ts";
import { openScreen, type Screen } from "./screen.ts";
import type { Panel } from "./views/panels.ts";

export interface UiOptions {
  /** The agent that it opens on, and that Esc returns to. */
  home?: string;
  /** Present where the session runs in this process, so that leaving suspends it. */
  local?: { permissions: string; warnings: readonly string[] };
}

/** The session that the user wants next: a stored one, or else a new one. */
export interface Next {
  resume?: string;
}

const TICK_MS = 50;
const WHEEL_ROWS = 3;
const LEAVE = "Press it again to leave.";

export class Ui implements Disposable {
  readonly session: Client;
  readonly home: string;
  readonly local: UiOptions["local"];
  readonly reader: Reader;
  readonly editor: Editor;
  readonly questions: QuestionBox;
  pager: Pager;
  panel?: { view: Panel; top: number };
  /** It stays until the next key. */
  notice?: { text: string; style: Style };
  isInTree = false;
  whole = false;
  /** When the user last set a quiet tree to work. */
  since = 0;
  readonly #screen: Screen;
  readonly #subscription: Disposable;
  readonly #ticker: NodeJS.Timeout;
  readonly #left = Promise.withResolvers<Next | undefined>();

  constructor(session: Client, { home = ROOT, local }: UiOptions) {
    this.session = session;
    this.home = home;
    this.local = local;
    this.reader = new Reader(session);
    this.pager = new Pager(this.reader, home);
    this.questions = new QuestionBox(session);
    const { entries } = this.reader.thread(home).transcript;
    this.editor = new Editor(entries.flatMap((entry) => (entry.kind === "prompt" ? [entry.text] : [])));
    this.#screen = openScreen({
      frame: (size) => frameOf(this, size),
      press: (press) => this.#press(press),
      hangUp: () => this.leave(),
    });
    this.#subscription = session.subscribe((event) => {
      this.reader.hear(event, this.pager.path);
      this.#screen.refresh();
    });
    const { state } = session;
    this.#ticker = setInterval(() => {
      // Spinners and clocks.
      if (!state.suspended && state.busy.size + state.runningTasks.size > 0) this.#screen.refresh();
    }, TICK_MS);
  }

  /** Resolves when the user leaves. */
  get left(): Promise<Next | undefined> {
    return this.#left.promise;
  }

  /** The selected answer to the question in sight. A panel or the tree sets the session's questions aside. */
  get choice(): Choice | undefined {
    return this.questions.asked || !(this.panel || this.isInTree) ? this.questions.choice : undefined;
  }

  leave(next?: Next): void {
    this.#left.resolve(next);
  }

  open(view: Panel): void {
    this.panel = { view, top: 0 };
  }

  ask(question: Question): void {
    this.questions.asked = question;
  }

  tell(text: string, style: Style = "cyan"): void {
    this.notice = { text, style };
    this.#screen.refresh();
  }

  toggleMouse(): void {
    const isCaught = this.#screen.toggleMouse();
    this.tell(isCaught ? "The wheel scrolls again." : "The mouse selects text now. PgUp and PgDn scroll.");
  }

  [Symbol.dispose](): void {
    clearInterval(this.#ticker);
    this.#subscription[Symbol.dispose]();
    this.#screen[Symbol.dispose]();
  }

  #press(press: Press): void {
    const { editor, questions, session } = this;
    const { key } = press;
    const isLeaving = this.notice?.text.startsWith(LEAVE);
    const page = Math.max(1, Math.floor((process.stdout.rows || 24) / 3));
    this.notice = undefined;
    if (key === "ctrl-c" && editor.text) editor.take();
    else if (key === "ctrl-c" || (key === "ctrl-d" && !editor.text)) {
      const isCutting = this.local && !isQuiet(session.state);
      if (isLeaving) this.leave();
      else this.tell(isCutting ? `${LEAVE} Unfinished work waits for a resume.` : LEAVE, "yellow");
    } else if (key === "escape") this.#escape();
    else if (key === "ctrl-x") this.ask(stopQuestion(session, ROOT));
    else if (key === "ctrl-b") this.#attempt(() => session.command("background", {}));
    else if (key === "ctrl-o") this.whole = !this.whole;
    else if (key === "pageup" || key === "pagedown") this.#scroll(key === "pageup" ? -page : page);
    else if (key === "wheelup" || key === "wheeldown") this.#scroll(key === "wheelup" ? -WHEEL_ROWS : WHEEL_ROWS);
    else if (key === "tab") this.#tab();
    else if (this.isInTree && !questions.asked) this.#pressInTree(press);
    else if (key === "enter") this.#enter();
    else if ((key === "up" || key === "down") && this.choice && !editor.text) questions.move(key === "up" ? -1 : 1);
    else editor.press(press);
  }

  /** It backs out of whatever is open, and only then interrupts. */
  #escape(): void {
    if (this.questions.asked) this.questions.asked = undefined;
    else if (this.panel) this.panel = undefined;
    else if (this.isInTree || this.pager.isBack || this.pager.path !== this.home) {
      this.isInTree = false;
      this.#show(this.home);
    } else this.#attempt(() => this.session.command("interrupt", { path: this.home }));
  }

  #tab(): void {
    const [completion] = completionsOf(this.editor.text);
    if (completion) this.editor.text = `${completion.name} `;
    else this.isInTree = !this.isInTree && this.session.state.agents.size > 1;
    if (this.isInTree) this.panel = undefined;
  }

  #pressInTree({ key, text }: Press): void {
    const { session, pager } = this;
    const agents = agentsOf(session.state);
    const at = agents.findIndex(({ path }) => path === pager.path);
    const target = agents[{ up: at - 1, down: at + 1, home: 0, end: agents.length - 1 }[key ?? ""] ?? -1];
    if (target) this.#show(target.path);
    else if (key === "enter") this.isInTree = false;
    else if (text === "i") this.#attempt(() => session.command("interrupt", { path: pager.path }));
    else if (text === "x") this.ask(stopQuestion(session, pager.path));
  }

  #enter(): void {
    const { editor, questions, choice } = this;
    const text = editor.text.trim();
    if (!editor.enter()) return;
    if (choice && (!text || choice.wants)) {
      if (!questions.isReady) return;
      questions.asked = undefined;
      editor.text = "";
      this.#attempt(() => choice.pick(text));
    } else if (text) {
      const typed = editor.take();
      this.panel = undefined;
      this.pager.scroll(Number.POSITIVE_INFINITY);
      questions.asked = undefined;
      if (questions.choice && !isCommand(typed))
        this.tell("Sent as a message. ↑↓ and Enter answer the question.", "yellow");
      // What was refused is there to be corrected, but a command's name alone has nothing to correct.
      const restore = () => (editor.text ||= completionsOf(typed.trimEnd()).length > 0 ? "" : typed);
      this.#attempt(() => (isCommand(typed) ? runCommand(this, text) : this.#send(text)), restore);
    }
  }

  #send(text: string): Promise<unknown> {
    const { path } = this.pager;
    if (isQuiet(this.session.state)) this.since = Date.now();
    // A run also rejects later, if the journal can't be written.
    if (path === ROOT) return this.session.command("run", { prompt: text });
    return this.session.command("followUp", { path, text });
  }

  #scroll(rows: number): void {
    if (this.questions.scroll(rows)) return;
    if (this.panel) this.panel.top += rows;
    else this.pager.scroll(rows);
  }

  #show(path: string): void {
    if (this.pager.path !== this.home) this.reader.release(this.pager.path);
    this.pager = new Pager(this.reader, path);
  }

  async #attempt(action: () => unknown, onFailure?: () => void): Promise<void> {
    try {
      await action();
    } catch (error) {
      onFailure?.();
      this.tell(messageOf(error), "red");
    }
  }
}
