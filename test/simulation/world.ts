/** One simulated session, through all the processes that open it. */
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openSession, Refusal, readSession } from "../../src/index.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { CHECKS } from "./checks/index.ts";
import { Dice } from "./dice.ts";
import { approverOf } from "./host.ts";
import { Ledger } from "./ledger.ts";
import { scriptOf } from "./model.ts";
import { Schedule } from "./schedule.ts";
import { ROLES, toolsOf } from "./tools.ts";

export class World {
  clock = new Schedule();
  /** The provider answers nothing before this time. */
  downUntil = 0;
  ledger = new Ledger();
  /** Every mail, answer and call carries a mark of its own. This has what was meant with each. */
  marks = new Map();
  questions = new Map();
  /** Requests and tools that are under way, and the host's calls that have not returned. */
  working = new Set();
  unanswered = new Set();
  /** Committed events, and what the host did between them. */
  trace = [];
  /** The first broken promise. */
  failure;
  session;
  #home = mkdtempSync(join(existsSync("/dev/shm") ? "/dev/shm" : tmpdir(), "covey-sim-"));
  #id;
  #subscription;
  #checks;
  #tools;

  constructor(plan, count) {
    this.plan = plan;
    this.count = count;
    this.dice = new Dice(plan.dice);
    this.model = scriptedModel(scriptOf(this), { clock: this.clock, record: false });
    this.#tools = toolsOf(this);
    this.#checks = Object.entries(CHECKS).map(([promise, check]) => ({ promise, hooks: check(this) }));
  }

  /** Calls a hook of every check. The product would swallow what they throw, so it is kept in `failure`. */
  tell(hook, subject) {
    for (const { promise, hooks } of this.#checks) {
      try {
        if (!this.failure) hooks[hook]?.(subject);
      } catch (cause) {
        this.failure = new Error(`${promise}: ${cause.message}`, { cause });
      }
    }
  }

  mark(meaning = {}) {
    const mark = `[m${this.marks.size}]`;
    this.marks.set(mark, meaning);
    return mark;
  }

  delay() {
    return this.dice.below(this.dice.pick([3, 12, 60]));
  }

  /** Any agent's path; given one, mostly an agent below it. */
  anyone(above) {
    const all = [...this.ledger.agents.keys()];
    const below = all.filter((path) => path.startsWith(`${above}/`));
    return this.dice.pick(below.length > 0 && this.dice.chance(0.7) ? below : all);
  }

  anyTask() {
    return this.dice.pick([...this.ledger.tasks.keys()]) ?? this.anyone();
  }

  work(agent, signal) {
    const work = { agent, signal };
    this.working.add(work);
    this.tell("work");
    return { [Symbol.dispose]: () => void this.working.delete(work) };
  }

  /** A call of the host, which may be refused but must return. */
  attempt(call, onReturn) {
    const { session } = this;
    this.unanswered.add(call);
    // What a process learns after its crash doesn't count.
    const isAlive = () => this.session === session;
    new Promise((resolve) => resolve(call(session)))
      .then((value) => isAlive() && onReturn?.(value))
      .catch((error) => {
        if (isAlive() && !(error instanceof Refusal)) this.failure ??= error;
      })
      .finally(() => this.unanswered.delete(call));
  }

  async open() {
    const { plan, clock, model, ledger } = this;
    const places = { home: this.#home, cwd: this.#home, env: {} };
    const budget = (ledger.budget ?? plan.settings.budget) * (ledger.suspended === "budget" ? 3 : 1);
    const approve = plan.hasApprover ? approverOf(this) : undefined;
    const parts = { clock, random: this.dice.random, model, approve, tools: this.#tools, roles: ROLES };
    this.session = await clock.unattended(() =>
      openSession({ ...places, ...plan.settings, ...parts, budget, discover: false, resume: this.#id }),
    );
    this.#id = this.session.id;
    using stored = readSession(this.#id, places);
    for (const event of stored.journal.events({ from: ledger.seq })) this.#hear(event);
    this.#subscription = this.session.subscribe((event) => event.type === "delta" || this.#hear(event));
  }

  async close(options) {
    await this.clock.unattended(() => this.session?.close(options));
    this.session = undefined;
    this.clock.clear();
  }

  /** Only the bytes that the journal's files hold at this moment survive. */
  async crash() {
    const { session, clock } = this;
    const journal = join(this.#home, "sessions", this.#id, "journal.db");
    const files = [journal, `${journal}-wal`].map((file) => [file, readFileSync(file)]);
    this.tell("crash");
    if (clock.hasCommit) this.count("crash that lost a commit");
    this.#subscription[Symbol.dispose]();
    this.session = undefined;
    await clock.unattended(() => session.close({ suspend: true }));
    clock.clear();
    rmSync(`${journal}-shm`, { force: true });
    for (const [file, bytes] of files) writeFileSync(file, bytes);
  }

  async [Symbol.asyncDispose]() {
    this.#subscription?.[Symbol.dispose]();
    await this.close({ suspend: true });
    rmSync(this.#home, { recursive: true, force: true });
  }

  /** Checks see the ledger as it was before the event. */
  #hear(event) {
    if (this.failure) return;
    this.trace.push(event);
    const detail = event.type === "agent_result" ? event.stop_reason : event.type === "suspended" && event.reason;
    this.count(`event ${event.type}${detail ? ` ${detail}` : ""}`);
    if (event.type === "spawned" && event.spec.call) this.count("event spawned by a call");
    this.tell("event", event);
    this.ledger.apply(event);
  }
}
