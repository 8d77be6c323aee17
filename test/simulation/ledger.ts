/** The checks' own account of the committed events. It shares no code with the product's fold. */
export const ROOT = "/root";
export const HOST = "user";
export const BOARD = "board";

export class Ledger {
  seq = 0;
  agents = new Map();
  /** For each agent that owes a result, whom it owes. */
  debts = new Map();
  /** For each address, the events that it has yet to read, by number. */
  mailboxes = new Map();
  /** The owners of running tasks, by id. */
  tasks = new Map();
  items = 0;
  /** The team requests that were made, answered or not. */
  requests = [];
  /** What the models spent and started in this run. */
  run = { tokens: 0, agents: 0, start: 0 };
  budget;
  suspended;

  get isQuiet() {
    return this.debts.size === 0 && this.tasks.size === 0;
  }

  pathOf(id) {
    return this.agents.values().find(({ spec }) => spec.id === id).path;
  }

  /** The agent and all above it. */
  lineOf(path) {
    return [...this.agents.values()].filter((each) => `${path}/`.startsWith(`${each.path}/`));
  }

  mailboxOf(address) {
    if (!this.mailboxes.has(address)) this.mailboxes.set(address, new Map());
    return this.mailboxes.get(address);
  }

  apply(event) {
    const { agent: path, seq } = event;
    const agent = this.agents.get(path);
    const owe = (...creditors) => this.debts.set(path, new Set([...(this.debts.get(path) ?? []), ...creditors]));
    this.seq = seq;
    switch (event.type) {
      case "opened":
        this.budget = event.settings.budget;
        break;
      case "suspended":
      case "resumed":
        this.suspended = event.reason;
        break;
      case "spawned":
        this.agents.set(path, { path, spec: event.spec, budget: event.spec.budget, tokens: 0 });
        if (event.spec.owner !== HOST) this.run.agents++;
        break;
      case "mail":
        this.mailboxOf(path).set(seq, event);
        agent.budget = event.budget ?? agent.budget;
        if (event.kind !== "task") break;
        if (event.from === HOST && this.isQuiet) this.run = { tokens: 0, agents: 0, start: seq };
        agent.isStopped = false;
        agent.job ??= event.body;
        owe(agent.spec.owner, event.from);
        break;
      case "woken":
        owe(agent.spec.owner);
        break;
      case "delivered":
        for (const letter of event.mail) this.mailboxOf(path).delete(letter);
        break;
      case "replied":
      case "request_ended":
        for (const account of [this.run, ...this.lineOf(path)]) account.tokens += event.tokens ?? 0;
        break;
      case "agent_result":
        this.debts.delete(path);
        agent.result = event;
        for (const to of event.to) this.mailboxOf(to).set(seq, event);
        break;
      case "stopped":
        agent.isStopped = true;
        break;
      case "item_created":
        this.items++;
        break;
      case "team_request":
        this.requests.push({ ...event });
        break;
      case "team_response":
        this.requests.find(({ id }) => id === event.id).isAnswered = true;
        break;
      case "task_started":
        this.tasks.set(event.id, path);
        break;
      case "task_ended":
        this.tasks.delete(event.id);
        if (!event.silent) this.mailboxOf(path).set(seq, event);
        break;
    }
  }
}
