/** A root whose loop is another program's. It is an ordinary agent, with the same tools, mailbox and journal. */

import { rmSync } from "node:fs";
import { CallOrder } from "../../agent/call-order.ts";
import { runCall } from "../../agent/calls.ts";
import { History } from "../../agent/history.ts";
import type { SessionOptions } from "../../config/options.ts";
import { messageOf, Refusal } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Prompt, ToolSchema } from "../../core/model.ts";
import { HOST, ROOT } from "../../core/paths.ts";
import type { Status } from "../../core/result.ts";
import type { CallRef, Turn } from "../../core/runner.ts";
import { type UnreadMessage, unreadOf } from "../../core/state.ts";
import type { ToolOutput } from "../../core/tool.ts";
import { listRoles } from "../../roles/listing.ts";
import { resume } from "../../tree/cancel.ts";
import type { Uses } from "../../tree/kernel.ts";
import { followUp, take } from "../../tree/mail.ts";
import { refreshRoot } from "../../tree/spawn/root.ts";
import { delegationGuide } from "../../tree/spawn/system-prompt.ts";
import type { Tree } from "../../tree/tree.ts";
import { TREE, until } from "../../tree/until.ts";
import type { Session } from "../api/session.ts";
import { openWithKernel } from "../open.ts";
import { type Delivery, deliveryOf, OutsideMail } from "./mail.ts";
import { OutsideTurns, recordHostReply } from "./turns.ts";

type Deps = Uses<"tree" | "setup" | "shell" | "toolbox" | "prompts">;

const FORK_TURNS = {
  type: "string",
  description: '"none" (default) or a number of last turns for it to read',
} as const;

/** A session's options, where `model` and `tools` are for the children. */
export interface RootOptions extends SessionOptions {
  /** `false` for a host that can't take mail outside a call, so that its model is told to use `wait_agent`. */
  wakes?: boolean;
}

/** What a call gives your model, with any mail that it took. */
export interface CallResult extends Delivery {
  /** `text` is an error. */
  failed: boolean;
  /** How a collaboration call left the agents that it concerns, by path. */
  statuses?: Record<string, Status>;
}

/** Opens a session whose root is your own loop. `model` and `tools` are for its children. */
export async function openRoot({ wakes = true, ...options }: RootOptions = {}): Promise<OutsideRoot> {
  const turns = new OutsideTurns();
  const { kernel, session } = await openWithKernel(options, turns);
  if (kernel.tree.registry.root.spec.outside) return new OutsideRoot(kernel, session, turns, wakes);
  await session.close({ suspend: true });
  throw new Refusal(`Covey runs the root of session ${session.id} itself. Go on with \`covey resume ${session.id}\`.`);
}

/** The root of a tree, for a loop that is not Covey's. */
export class OutsideRoot implements AsyncDisposable {
  /** For the tree's state, events and approvals, and to stop agents. */
  readonly session: Session;
  /** The collaboration, task and workflow tools, to offer to your model. */
  readonly tools: ToolSchema[];
  /** The results and messages that come for the root. */
  readonly mail: OutsideMail;
  readonly #deps: Deps;
  readonly #tree: Tree;
  readonly #turns: OutsideTurns;
  readonly #prompt: Prompt;
  readonly #history: History;
  readonly #order = new CallOrder();

  /** @internal */
  constructor(deps: Deps, session: Session, turns: OutsideTurns, wakes: boolean) {
    const { tree, setup, prompts } = deps;
    refreshRoot(deps);
    this.session = session;
    this.mail = new OutsideMail(tree);
    this.#deps = deps;
    this.#tree = tree;
    this.#turns = turns;
    this.#history = new History(tree.journal, tree.deps.folder.spill, ROOT);
    const forChildren = (name: string) => name.startsWith("mcp__") || setup.tools.some((tool) => tool.name === name);
    const settings = { mode: tree.modeOf(tree.registry.root), notified: wakes && setup.settings.delivery === "push" };
    const guide = `${delegationGuide(settings)}\n\n${listRoles(setup.roles)}`;
    this.tools = prompts
      .at(tree.registry.root.spec.prompt)
      .tools.filter(({ name }) => !forChildren(name))
      .map((tool) => (tool.name === "spawn_agent" ? withGuide(tool, guide) : tool));
    this.#prompt = { system: "", tools: this.tools };
    resume(tree);
  }

  /** Records a prompt from the user. In a quiet tree it begins a run, with a fresh budget. */
  begin(prompt: string): void {
    const tree = this.#tree;
    followUp(tree, HOST, tree.registry.root, prompt);
    this.mail.confirm([tree.registry.root.lastMail ?? 0]);
    resume(tree);
  }

  /** For a host whose prompts Covey can't see. It begins a run, unless an agent or a task is at work. */
  async renew(): Promise<void> {
    resume(this.#tree);
    // Mail that waits would keep the root at work.
    const uncollected = await this.mail.take();
    await this.end();
    this.begin("(The host goes on. Covey doesn't see its prompts.)");
    this.mail.release(uncollected?.receipt ?? []);
  }

  /** Runs a call of your model's. It never rejects. One that is cancelled or fails has taken no mail. */
  async call(tool: string, input: unknown, signal?: AbortSignal): Promise<CallResult> {
    const tree = this.#tree;
    const id = newId("c", tree.deps.random);
    const isWait = this.#deps.toolbox.get(tool)?.effect === "wait";
    // The host orders its own reads and writes. A wait must still find the children of the calls before it.
    const output = await this.#order.run(isWait ? "wait" : "journal", () => this.#run({ id, tool, input }, signal));

    // A message ends a wait, and some hosts have no other way to get it.
    const isMessage = (message: UnreadMessage) => message.kind !== "result" && !tree.unacknowledged.has(message);
    if (isWait) take(tree, ROOT, unreadOf(tree.state, ROOT).filter(isMessage), id);
    const messages = [...tree.unacknowledged].filter(([, call]) => call === id).map(([message]) => message);
    try {
      const delivery = await deliveryOf(tree, output.failed ? [] : messages, output.text);
      signal?.throwIfAborted();
      if (!output.failed) return { ...delivery, failed: false, statuses: output.statuses };
    } catch (error) {
      output.text = messageOf(error);
    }
    this.mail.release(messages.map(({ seq }) => seq));
    return { text: output.text, receipt: [], failed: true };
  }

  /** Your model has given its answer. Its children work on. */
  async end(answer = ""): Promise<void> {
    const tree = this.#tree;
    const { state, signal, registry } = tree;
    if (state.suspended || signal.aborted) return;
    await this.#turns.enter(tree);
    this.#turns.end(answer);
    // Otherwise a prompt that follows at once would join this run.
    const isOver = () =>
      !registry.root.pending || registry.root.dependants > 0 || state.suspended || this.#turns.isOpen;
    await until(tree, [ROOT, TREE], () => (isOver() ? true : undefined), { signal });
    await tree.journal.committed();
  }

  /** Stops what still runs or, with `suspend`, leaves it for `resume`. A session that started nothing is removed. */
  async close({ suspend = false } = {}): Promise<void> {
    const { state, deps } = this.#tree;
    if (state.busy.size === 1 && !this.mail.isExpected) await this.end();
    await this.session.close({ suspend });
    if (!state.hasStartedWork) rmSync(deps.folder.path, { recursive: true, force: true });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #run(call: CallRef, signal?: AbortSignal): Promise<ToolOutput> {
    const { shell, setup, toolbox } = this.#deps;
    const input = call.input ?? {};
    let turn: Turn | undefined;
    try {
      turn = await this.#turns.enter(this.#tree);
      turn.follow((event) => event.type === "tool_finished" && this.#history.apply(event));
      recordHostReply(turn, { type: "tool-call", toolCallId: call.id, toolName: call.tool, input });
      const step = {
        turn,
        shell,
        clock: setup.clock,
        limits: setup.settings,
        prompt: this.#prompt,
        history: this.#history,
        findTool: (name: string) => toolbox.get(name),
        handOff() {},
      };
      return await runCall(step, { ...call, input, mail: [] }, signal);
    } catch (error) {
      const { suspended } = this.#tree.state;
      const cut = suspended ? `The session is suspended. ${suspended.message}` : "The call was interrupted.";
      return { text: turn?.signal.aborted ? cut : messageOf(error), failed: true };
    }
  }
}

/** Adds the delegation guide to a tool's description, since some hosts show their model nothing but the tools. */
function withGuide({ name, description, inputSchema }: ToolSchema, guide: string): ToolSchema {
  const properties = { ...inputSchema.properties, fork_turns: FORK_TURNS };
  return { name, description: `${description}\n\n${guide}`.trim(), inputSchema: { ...inputSchema, properties } };
}
