/** A session's memory: a fold over its events. The same events always give the same facts. */
import { posix } from "node:path";
import type { Event } from "../core/events.ts";
import { HOST } from "../core/paths.ts";
import { someOf } from "../core/text.ts";
import { commandOf, errorOf, isUnknown } from "./commands.ts";
import type { Fact } from "./facts.ts";
import { agentRemarks, userRemarks } from "./remarks.ts";

/** A command that failed, and what its agent has done since. */
interface Trouble {
  command: string;
  error: string;
  ran: Set<string>;
  changed: Set<string>;
}

/** What one agent has under way. */
interface Trail {
  /** By call id, and by task id once in the background. */
  commands: Map<string, string>;
  troubles: Map<string, Trouble>;
}

export function recall(events: Iterable<Event>): Fact[] {
  const memory = new Recollection();
  for (const event of events) memory.apply(event);
  return [...memory.facts.values()];
}

class Recollection {
  readonly facts = new Map<string, Fact>();
  readonly #trails = new Map<string, Trail>();
  #root = "";
  /** Where the session worked, within its project. */
  #folder = "";
  #time = 0;

  apply(event: Event): void {
    this.#time = event.time;
    const trail = this.#trails.get(event.agent) ?? { commands: new Map(), troubles: new Map() };
    this.#trails.set(event.agent, trail);
    switch (event.type) {
      case "opened":
        this.#root = event.cwd;
        this.#folder = event.project?.folder ?? "";
        break;
      case "mail":
        if (event.from === HOST) for (const remark of userRemarks(event.body)) this.#add(remark);
        break;
      case "replied":
        for (const part of event.body.content) {
          if (part.type === "text") for (const remark of agentRemarks(part.text)) this.#add(remark);
          if (part.type !== "tool-call" || part.toolName !== "bash") continue;
          const command = commandOf(String((part.input as { command?: unknown }).command ?? ""), this.#root);
          if (command) trail.commands.set(part.toolCallId, command);
        }
        break;
      case "task_started": {
        const command = trail.commands.get(event.call ?? "");
        trail.commands.delete(event.call ?? "");
        if (command) trail.commands.set(event.id, command);
        break;
      }
      case "task_ended":
        if (event.status !== "killed") this.#ran(trail, event.id, event.status === "failed", event.body);
        break;
      case "tool_finished":
        for (const { path, changed } of event.files ?? []) this.#used(trail, path, changed);
        this.#ran(trail, event.call, event.failed, event.body.text);
        break;
    }
  }

  #used({ troubles }: Trail, seen: string, changed?: boolean): void {
    if (/^(\/|\.\.\/|task:)|[`\n]/.test(seen)) return;
    const path = posix.join(this.#folder, seen);
    if (changed) for (const trouble of troubles.values()) trouble.changed.add(`\`${path}\``);
    if (changed || !this.facts.has(`files ${path}`)) {
      this.#add({
        topic: "files",
        key: path,
        text: `\`${path}\` (${changed ? "changed" : "read"})`,
        weight: changed ? 2 : 1,
      });
    }
  }

  #ran({ commands, troubles }: Trail, id: string, failed: boolean | undefined, output: string): void {
    const typed = commands.get(id);
    commands.delete(id);
    if (!typed) return;
    const command = this.#folder ? `cd ${this.#folder} && ${typed}` : typed;
    if (failed) {
      // Without an exit code it was refused or cut off, which says nothing about the project.
      const error = output.includes("[Exit code") ? errorOf(output, this.#root) : undefined;
      if (!error) return;
      if (isUnknown(error)) this.#add({ topic: "commands", key: command, weight: 0 });
      if (troubles.get(typed)?.error !== error)
        this.#failed(troubles, { command: typed, error, ran: new Set(), changed: new Set() });
      return;
    }
    this.#add({ topic: "commands", key: command, text: `\`${command}\``, weight: 1 });
    for (const trouble of troubles.values()) {
      if (` ${typed} `.includes(` ${trouble.command} `)) this.#solved(troubles, trouble, typed);
      else trouble.ran.add(`\`${typed}\``);
    }
  }

  /** A new error from the same command shows that the one before was fixed. */
  #failed(troubles: Trail["troubles"], trouble: Trouble): void {
    const earlier = troubles.get(trouble.command);
    if (earlier?.ran.size) this.#solved(troubles, earlier, earlier.command);
    troubles.set(trouble.command, trouble);
  }

  #solved(troubles: Trail["troubles"], { command, error, ran, changed }: Trouble, worked: string): void {
    troubles.delete(command);
    const steps = [
      ran.size > 0 && `running ${[...ran].slice(-2).join(", then ")}`,
      changed.size > 0 && `changing ${someOf([...changed], 3)}`,
      worked !== command && `using \`${worked}\``,
    ].filter(Boolean);
    if (steps.length === 0) return;
    // A bug that an edit fixed is seldom met again. A step of set-up is.
    const weight = ran.size > 0 || worked !== command ? 2 : 0.5;
    const text = `\`${command}\` failed with "${error}". Fixed by ${steps.join(" and ")}.`;
    this.#add({ topic: "fixes", key: error.replace(/\d+/g, "0"), text, weight });
  }

  #add(fact: Omit<Fact, "time">): void {
    const id = `${fact.topic} ${fact.key}`;
    if (fact.fromUser || !this.facts.get(id)?.fromUser) this.facts.set(id, { ...fact, time: this.#time });
  }
}
