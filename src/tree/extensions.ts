/**
 * The hooks by which Covey's own features join the kernel. They come on top of those that users have, and run
 * unguarded: with no time limit, and with their changes journaled by themselves.
 */
import type { History } from "../agent/history.ts";
import type { Workspace } from "../core/authority.ts";
import type { AgentConfig, AgentSpec } from "../core/events.ts";
import type { Extension, PromptContext } from "../core/extension.ts";
import type { Result } from "../core/result.ts";
import type { Role } from "../core/role.ts";
import type { Runner, Turn } from "../core/runner.ts";
import type { Origin, SpawnParams } from "../core/spawn.ts";
import type { Agent } from "../core/state.ts";
import type { PromptSettings, Tool } from "../core/tool.ts";
import type { Verdict } from "./advance.ts";
import type { Place } from "./registry.ts";
import type { Findings } from "./results/record.ts";
import type { SpawnWrapper } from "./tools/spawn-agent.ts";

/** A spawn that has passed the kernel's own checks. An exact fork has no role. */
export interface SpawnRequest {
  origin: Origin;
  options: SpawnParams;
  role?: Role;
}

/** What an extension adds to a spawn. Nothing in it runs until every extension has accepted the spawn. */
export interface SpawnPlan {
  /** Begins the child's id. */
  idLetter?: string;
  /** Replaces the config that its role would give. */
  config?(): AgentConfig & Partial<AgentSpec>;
  spec?(id: string): Partial<AgentSpec>;
  /** Makes what the child needs, and then calls `commit`. A failure must leave nothing behind. */
  prepare?(place: Place, commit: (spec: Partial<AgentSpec>) => Agent): Promise<Agent>;
}

/** Where several extensions have a hook that gives one answer, the first to give one wins. */
export interface KernelExtension extends Omit<Extension, "tools"> {
  /** One with the name of a tool of the kernel's replaces that. */
  tools?: Tool[];
  /** A tool that only this agent has. */
  toolOf?(agent: Agent, name: string): Tool | undefined;
  /** Patterns of the tools that an agent has whatever its role. */
  requiredTools?(agent: AgentSpec | SpawnParams): string[];
  /** Text for the start of the system prompt. */
  guide?(agent: PromptContext, settings: PromptSettings): string | undefined;

  spawnWrapper?: SpawnWrapper;
  /** Throws a `Refusal` if the spawn can't be. */
  planSpawn?(request: SpawnRequest): SpawnPlan | undefined;
  /** Lines for the notice that comes ahead of a new agent's job. */
  briefing?(agent: Agent): string[];

  /** Where the agent works, if not in the session's workspace. */
  workspaceOf?(agent: Agent): Workspace | undefined;
  /** Makes sure that the files of that workspace are there. */
  openWorkspace?(agent: Agent, signal: AbortSignal): Promise<void> | undefined;

  /** What runs the agent's turns, if not Covey's loop. */
  runnerFor?(agent: Agent): Runner | undefined;
  /** Its runner brings tools that Covey's sandbox doesn't cover. */
  hasOwnTools?(agent: Agent): boolean;
  beforeTurn?(turn: Turn): Promise<void> | undefined;
  /** Before and after the calls of a step of Covey's loop. */
  betweenCalls?(turn: Turn): Promise<void> | undefined;
  afterHandoff?(turn: Turn): Promise<void>;
  /** What the agent is reminded of when its history is compacted, as Markdown. */
  recap?(path: string, history: History): string;

  /** It has ended its turn to wait for an answer, so there is no work to check yet. */
  awaitsAnswer?(agent: Agent): boolean;
  /** Takes over the checking of an answer's work. */
  checkWork?(turn: Turn): Promise<Verdict> | undefined;
  /** However the agent ended, stores its work and says where that is. */
  collectWork?(agent: Agent): Promise<Findings> | undefined;
  /** Adds to the root's result for a whole run. */
  amendRunResult?<Given extends Result>(result: Given): Given;

  /** Work that an interrupt or a stop must hear out first. Asked again until it returns nothing. */
  halt?(agent: Agent): Promise<void> | undefined;
  /** It is idle but meant to get more work, so a stop is recorded for it. */
  isOnCall?(agent: Agent): boolean;
  /** May find work for idle agents, before the tree is taken to be quiet. */
  dispatch?(): void;
}

type Hooks = Required<KernelExtension>;
type Method = { [Name in keyof Hooks]: Hooks[Name] extends (...args: never) => unknown ? Name : never }[keyof Hooks];
type Having<Name extends keyof Hooks> = KernelExtension & Pick<Hooks, Name>;

/** A session's extensions, in order. */
export class Extensions {
  readonly #all: KernelExtension[] = [];
  readonly #byHook = new Map<string, KernelExtension[]>();

  add(...extensions: KernelExtension[]): void {
    this.#all.push(...extensions);
    this.#byHook.clear();
  }

  with<Name extends keyof Hooks>(name: Name): Having<Name>[] {
    const found = this.#byHook.get(name) ?? this.#all.filter((extension) => extension[name]);
    this.#byHook.set(name, found);
    return found as Having<Name>[];
  }

  /** The first answer. */
  first<Name extends Method>(name: Name, ...args: Parameters<Hooks[Name]>): ReturnType<Hooks[Name]> | undefined {
    for (const extension of this.with(name)) {
      const answer = Reflect.apply(extension[name], extension, args);
      if (answer) return answer;
    }
    return undefined;
  }

  /** Calls each, and waits for it before the next. */
  async each<Name extends Method>(name: Name, ...args: Parameters<Hooks[Name]>): Promise<void> {
    for (const extension of this.with(name)) await Reflect.apply(extension[name], extension, args);
  }
}
