/** One Pi session as the root of one tree. */

import { homeOf } from "../../config/places.ts";
import { ROOT } from "../../core/paths.ts";
import { inert } from "../../core/text.ts";
import type { Answer } from "../../extensions/programs/pi/messages.ts";
import { codingTools, type OutsideRoot, openRoot } from "../../index.ts";
import { SessionFolder } from "../../journal/folder.ts";
import type { Boundary, Context, Events, Pi, PiTool } from "./api.ts";
import { CUSTOM_TYPE, MailForwarder } from "./mail-forwarder.ts";
import { findPiModel, idOf } from "./model.ts";
import { dialogApprover, showTree, warn } from "./view.ts";

/** Stored in Pi's session, to name Covey's. A fork of Pi's session has another id, and so gets a new tree. */
interface LinkEntry {
  pi: string;
  session: string;
}

export async function openLink(pi: Pi, context: Context): Promise<Link> {
  const { sessionManager, model, cwd, hasUI } = context;
  const entries = sessionManager
    .getEntries()
    .filter((each) => each.type === "custom" && each.customType === CUSTOM_TYPE);
  const stored = entries
    .map(({ data }) => data as LinkEntry)
    .findLast((each) => each.pi === sessionManager.getSessionId());
  const resume = stored && new SessionFolder(homeOf({}), stored.session).exists() ? stored.session : undefined;
  const root = await openRoot({
    cwd,
    resume,
    model: model && idOf(model),
    tools: codingTools(),
    findModel: (name, { streamTimeout }) => findPiModel(context, name, streamTimeout * 1000),
    approve: hasUI ? dialogApprover(context) : undefined,
  });
  for (const warning of root.session.warnings) warn(context, warning);
  return new Link(pi, context, root, resume !== undefined);
}

export class Link {
  readonly root: OutsideRoot;
  readonly forwarder: MailForwarder;
  readonly #pi: Pi;
  readonly #context: Context;
  readonly #view: Disposable;
  readonly #mail: Disposable;
  #isStored: boolean;
  /** Like any agent, Pi isn't woken after it was interrupted or failed. Its mail then comes with the next prompt. */
  #wakes: boolean;
  #answer = "";

  constructor(pi: Pi, context: Context, root: OutsideRoot, isStored: boolean) {
    this.root = root;
    this.forwarder = new MailForwarder(pi, context, root);
    this.#pi = pi;
    this.#context = context;
    this.#isStored = isStored;
    this.#wakes = context.hasUI;
    this.#view = showTree(pi, context, root.session);
    this.#mail = root.mail.subscribe(() => void this.#wake().catch(() => {}));
  }

  tools(): PiTool[] {
    return this.root.tools.map(({ name, description, inputSchema }) => ({
      name,
      label: name,
      description,
      parameters: inputSchema,
      // Mail that a script's call took might never reach the model.
      exposure: "model-only",
      execute: async (_id, input, signal) => {
        this.#storeLink();
        this.#followModel();
        const result = await this.root.call(name, input, signal);
        const content = [{ type: "text", text: inert(result.text) } as const];
        return { content, details: this.forwarder.stamp(result), isError: result.failed };
      },
    }));
  }

  async startRun({ prompt }: Events["before_agent_start"]) {
    if (prompt === undefined) return undefined;
    this.forwarder.recall();
    this.root.begin(prompt.trim() || "(an image)");
    const delivery = await this.root.mail.take();
    return delivery && { message: this.forwarder.messageOf(delivery) };
  }

  hear({ message }: Events["message_end"]) {
    if (message.role === "assistant") {
      this.#answer = (message.content as Answer["content"])
        .map((part) => (part.type === "text" ? part.text : ""))
        .join("");
    }
    if (message.role !== "custom" || !this.forwarder.wasRecalled(message.details)) return undefined;
    return { message: { ...message, content: "(This mail comes separately.)", display: false, details: undefined } };
  }

  /** A busy Pi gets its mail only between steps. An earlier steer would come after a wait that took later results. */
  async endStep({ outcome }: Boundary): Promise<void> {
    this.forwarder.confirm();
    this.#wakes = outcome === "completed";
    if (this.#wakes) this.forwarder.push(await this.root.mail.take());
  }

  /** With no UI, Pi exits when its run ends, so the run is kept open until its children are done. */
  async waitForChildren({ outcome }: Boundary): Promise<void> {
    if (outcome === "completed" && !this.#context.hasUI) this.forwarder.push(await this.root.mail.next());
  }

  async endRun({ aborted }: Events["agent_settled"]): Promise<void> {
    this.#wakes &&= !aborted && this.#context.hasUI;
    this.forwarder.recall();
    await this.root.end(this.#answer);
    await this.#wake();
  }

  /** The results of the stopped agents come with the next prompt. */
  async stop(): Promise<void> {
    this.#wakes = false;
    await this.root.session.stop();
  }

  async close(): Promise<void> {
    using _view = this.#view;
    this.#mail[Symbol.dispose]();
    this.forwarder.confirm();
    await this.root.close({ suspend: true });
  }

  async #wake(): Promise<void> {
    if (this.#wakes && this.#context.isIdle()) this.forwarder.push(await this.root.mail.take());
  }

  #storeLink(): void {
    const entry: LinkEntry = { pi: this.#context.sessionManager.getSessionId(), session: this.root.session.id };
    if (!this.#isStored) this.#pi.appendEntry(CUSTOM_TYPE, entry);
    this.#isStored = true;
  }

  #followModel(): void {
    const { session } = this.root;
    const { model } = this.#context;
    if (model && idOf(model) !== session.state.agents.get(ROOT)?.spec.model) session.setModel(idOf(model));
  }
}
