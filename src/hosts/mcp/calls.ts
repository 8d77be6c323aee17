/** A host's calls. MCP can't push into a turn, so `wait_agent` brings the results, and the questions too. */
import { type CallToolResult, inputRequired, type ServerContext } from "@modelcontextprotocol/server";
import { counted } from "../../core/text.ts";
import type { CallResult, OutsideRoot } from "../../index.ts";
import { Handover } from "./handover.ts";
import type { Questions } from "./questions.ts";
import { LIMIT_ADVICE, Runs } from "./runs.ts";

/** Hosts give up on a call after 60 seconds, unless they are set otherwise. */
const LONGEST_WAIT_MS = 45_000;
const PROGRESS_MS = 5000;
/** The tools that start agents. */
const STARTERS = ["spawn_agent", "run_workflow"];

type Request = ServerContext["mcpReq"];

/** The state of a wait that returned early to ask a question. The host sends it back with the answer. */
interface Waiting {
  deadline?: number;
  /** The child that a foreground spawn has started already. */
  child?: string;
}

export class Calls {
  readonly handover: Handover;
  readonly #root: OutsideRoot;
  readonly #questions: Questions;
  readonly #runs: Runs;

  constructor(root: OutsideRoot, questions: Questions) {
    this.handover = new Handover(root.mail);
    this.#root = root;
    this.#questions = questions;
    this.#runs = new Runs(root);
  }

  async answer(tool: string, input: Record<string, unknown>, request: Request) {
    using _progress = this.#showProgress(request);
    using _call = await this.#runs.enter();
    const waiting: Waiting = JSON.parse(String(request.requestState() ?? "{}"));
    if (tool === "wait_agent") return await this.#wait(input, request, waiting);
    if (waiting.child) return await this.#waitForChild(request, waiting);
    // Only a wait can return early with a question, so a foreground spawn is a spawn and then a wait.
    const isForeground = tool === "spawn_agent" && input.run_in_background === false;
    const result = await this.#root.call(
      tool,
      isForeground ? { ...input, run_in_background: true } : input,
      request.signal,
    );
    const [child] = Object.keys(result.statuses ?? {});
    if (isForeground && child) return await this.#waitForChild(request, { child });
    const { state, settings } = this.#root.session;
    const isFull = result.failed && STARTERS.includes(tool) && state.run.agents >= settings.maxAgents;
    return this.#reply(result, request, "Results come only through wait_agent.", isFull);
  }

  #waitForChild(request: Request, waiting: Waiting) {
    const timeout_ms = this.#root.session.settings.backgroundAfter * 1000;
    return this.#wait({ targets: [waiting.child], timeout_ms }, request, waiting);
  }

  async #wait(input: Record<string, unknown>, request: Request, waiting: Waiting) {
    const questions = this.#questions;
    const asked = Number(input.timeout_ms ?? LONGEST_WAIT_MS);
    const deadline = waiting.deadline ?? Date.now() + Math.min(asked, LONGEST_WAIT_MS);
    questions.answer(request.inputResponses);
    for (;;) {
      // A yes for the session settles the questions that it covers first.
      if (request.inputResponses) await new Promise(setImmediate);
      const inputRequests = questions.next();
      if (inputRequests)
        return inputRequired({ inputRequests, requestState: JSON.stringify({ ...waiting, deadline }) });
      const question = new AbortController();
      const interrupt = () => question.abort();
      questions.once("asked", interrupt);
      const timeout_ms = asked >= 0 ? Math.max(0, Math.round(deadline - Date.now())) : input.timeout_ms;
      const signal = AbortSignal.any([request.signal, question.signal]);
      const result = await this.#root.call("wait_agent", { ...input, timeout_ms }, signal);
      questions.off("asked", interrupt);
      if (result.failed && question.signal.aborted && !request.signal.aborted) continue;
      return this.#reply(result, request, "Call wait_agent again for the rest.");
    }
  }

  /** `hint` is for when more results are to come. `isFull`: the call needed an agent, and the run may start no more. */
  #reply({ text, failed, receipt }: CallResult, { id, signal }: Request, hint: string, isFull = false): CallToolResult {
    const { session, mail } = this.#root;
    this.handover.track(id, receipt);
    if (signal.aborted) this.handover.cancelled(id);
    const advice = isFull || session.state.suspended ? LIMIT_ADVICE : !failed && mail.isExpected && hint;
    return { content: [{ type: "text", text: [text, advice].filter(Boolean).join("\n") }], isError: failed };
  }

  #showProgress({ _meta, notify }: Request): Disposable | undefined {
    const progressToken = _meta?.progressToken;
    if (progressToken === undefined) return undefined;
    const { state } = this.#root.session;
    const tell = () => {
      const message = `${counted([...state.busy].filter(({ parent }) => parent).length, "agent")} at work`;
      // It must only grow, also when a call goes on after a question.
      const params = { progressToken, progress: performance.now(), message };
      notify({ method: "notifications/progress", params }).catch(() => {});
    };
    tell();
    return setInterval(tell, PROGRESS_MS);
  }
}
