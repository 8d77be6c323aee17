/** A session's memory: a fold over its events. The same events always give the same facts. */
import { posix } from "node:path";
import type { Event, EventSource } from "../../core/events.ts";
import { HOST } from "../../core/paths.ts";
import { commandOf } from "./commands.ts";
import { type Fact, type Finding, idOf, markdownOf } from "./facts.ts";
import { Failures } from "./failures.ts";
import { outcomeOf } from "./outcome.ts";
import { agentRemarks, quotedRemarks, userRemarks } from "./remarks.ts";

const NOT_THE_PROJECTS = /^(\/|\.\.\/|task:)|(^|\/)(node_modules|\.git)\/|[`\p{C}]/u;
const WEB_TOOL = /^(web_|mcp_)/;
const WEB_COMMAND = /\b(?:curl|wget)\b.{0,200}https:|\bgh (?:issue|pr|api) /;

/** What the fold tracks for one agent. */
interface AgentState {
  /** The root of its worktree, if it has one. */
  root?: string;
  check?: string;
  /** Its running commands as typed: by call id, by task id once in the background, or by workflow and node. */
  commands: Map<string, string>;
  failures: Failures;
}

export function recall(events: Iterable<Event>, memory = new SessionMemory()): Fact[] {
  for (const event of events) memory.apply(event);
  return [...memory.facts.values()];
}

/** What an agent is reminded of when its history is compacted. */
export function recap(events: Iterable<Event>, memory?: SessionMemory): string {
  return markdownOf(recall(events, memory).filter(({ topic }) => topic !== "files"));
}

/** A `recap` that goes on from its last call for the same history, or a long chat would take quadratic time. */
export function recaps(journal: EventSource): (path: string, history: object) => string {
  const memories = new WeakMap<object, SessionMemory>();
  return (path, history) => {
    const memory = memories.get(history) ?? new SessionMemory();
    memories.set(history, memory);
    return recap(journal.eventsOf(path, { from: memory.seq }), memory);
  };
}

class SessionMemory {
  readonly facts = new Map<string, Fact>();
  seq = 0;
  readonly #agents = new Map<string, AgentState>();
  /** Remarks that stood in a tool's output, so that an agent who repeats one is only quoting. */
  readonly #quoted = new Set<string>();
  /** Text from the web can steer an agent, and by mail all the others, so no agent's notes are kept after it. */
  #hasReadWeb = false;
  #root?: string;
  /** Where the session worked, within its project. */
  #folder = "";
  #time = 0;

  apply(event: Event): void {
    this.seq = event.seq;
    this.#time = event.time;
    const agent: AgentState = this.#agents.get(event.agent) ?? { commands: new Map(), failures: new Failures() };
    this.#agents.set(event.agent, agent);
    switch (event.type) {
      case "opened":
        this.#root = event.cwd;
        this.#folder = event.project?.folder ?? "";
        break;
      case "spawned":
        agent.root = event.spec.worktree?.workspace.root;
        if (Object.keys(event.spec.check_env ?? {}).length === 0) agent.check = event.spec.check;
        break;
      case "mail":
        if (event.from === HOST) this.#add(userRemarks(event.body));
        if (event.kind === "report" || event.kind === "notice") this.#noteQuotes(event.body);
        break;
      case "replied":
        for (const part of event.body.content) {
          if (part.type === "text" && !this.#hasReadWeb) this.#add(agentRemarks(part.text, this.#quoted));
          if (part.type !== "tool-call" || part.toolName !== "bash") continue;
          const command = String((part.input as { command?: unknown } | null)?.command ?? "");
          this.#hasReadWeb ||= WEB_COMMAND.test(command);
          agent.commands.set(part.toolCallId, command);
        }
        break;
      case "task_started":
        agent.commands.set(event.id, take(agent.commands, event.call ?? ""));
        break;
      case "task_ended":
        this.#noteQuotes(event.body);
        if (event.status !== "killed")
          this.#ran(agent, take(agent.commands, event.id), event.status === "failed", event.body);
        break;
      case "tool_finished":
        this.#hasReadWeb ||= WEB_TOOL.test(event.tool) && !event.failed;
        this.#noteQuotes(event.body.text);
        for (const { path, changed } of event.files ?? []) this.#used(agent, path, changed);
        this.#ran(agent, take(agent.commands, event.call), Boolean(event.failed), event.body.text);
        break;
      case "merged":
        for (const path of event.files) if (!NOT_THE_PROJECTS.test(path)) agent.failures.changed(path);
        break;
      case "agent_result":
        if (agent.check && event.stop_reason === "done") this.#ran(agent, agent.check, false, "");
        break;
      case "workflow_started": {
        // Its commands run where its owner works.
        this.#agents.set(event.id, agent);
        const { nodes = {} } = (event.body?.definition ?? {}) as { nodes?: Record<string, { run?: unknown }> };
        for (const [name, { run }] of Object.entries(nodes)) {
          if (typeof run !== "string") continue;
          this.#hasReadWeb ||= WEB_COMMAND.test(run);
          agent.commands.set(`${event.id} ${name}`, run);
        }
        break;
      }
      case "node_ended":
        if (event.status === "completed")
          this.#ran(agent, take(agent.commands, `${event.workflow} ${event.node}`), false, "");
        break;
    }
  }

  #noteQuotes(output: string): void {
    for (const key of quotedRemarks(output)) this.#quoted.add(key);
  }

  #used({ failures }: AgentState, seen: string, changed?: boolean): void {
    if (NOT_THE_PROJECTS.test(seen)) return;
    const path = posix.join(this.#folder, seen);
    if (changed) failures.changed(path);
    if (!changed && this.facts.has(`files ${path}`)) return;
    const text = `\`${path}\` (${changed ? "changed" : "read"})`;
    this.#add([{ topic: "files", key: path, text, weight: changed ? 2 : 1 }]);
  }

  #ran({ root = this.#root, failures }: AgentState, typed: string, failed: boolean, output: string): void {
    const command = typed ? commandOf(typed, { root, folder: this.#folder }) : undefined;
    const outcome = command && outcomeOf(command, failed, output, root);
    if (!outcome) return;
    const { line: key, weight } = command;
    if (outcome.worked) this.#add(failures.worked(command));
    if (weight === 0) return;
    if (outcome.worked) this.#add([{ topic: "commands", key, text: `\`${key}\``, weight }]);
    else if (outcome.unknown) this.#add([{ topic: "commands", key, weight: 0 }]);
    if (!outcome.worked) this.#add(failures.failed(command, outcome.error));
  }

  #add(findings: Finding[]): void {
    for (const finding of findings) {
      if (!finding.fromUser && this.facts.get(idOf(finding))?.fromUser) continue;
      // Control characters and invisible ones are left out.
      const text = finding.text?.replace(/\t/g, " ").replace(/[\p{C}\u2028\u2029]/gu, "");
      this.facts.set(idOf(finding), { ...finding, text, time: this.#time });
    }
  }
}

function take(commands: AgentState["commands"], id: string): string {
  const command = commands.get(id) ?? "";
  commands.delete(id);
  return command;
}
