/** A host's calls. MCP can't push into a turn, so `wait_agent` brings the results, and the questions too. */
import { type CallToolResult, inputRequired, type ServerContext } from "@modelcontextprotocol/server";
import { counted } from "../../cli/format.ts";
import type { CallResult, OutsideRoot } from "../../session/outside.ts";
import { Handover } from "./handover.ts";
import type { Questions } from "./questions.ts";

/** Hosts give up on a call after 60 seconds, unless they are set otherwise. */
const LONGEST_WAIT_MS = 45_000;
const PROGRESS_MS = 5000;

type Request = ServerContext["mcpReq"];

export class Calls {
  readonly handover: Handover;
  readonly #root: OutsideRoot;
  readonly #questions: Questions;

  constructor(root: OutsideRoot, questions: Questions) {
    this.handover = new Handover(root.mail);
    this.#root = root;
    this.#questions = questions;
  }

  async answer(tool: string, input: Record<string, unknown>, request: Request) {
    using _progress = this.#showProgress(request);
    if (tool === "wait_agent") return await this.#wait(input, request);
    const { run_in_background: _, ...rest } = input;
    const result = await this.#root.call(tool, rest, request.signal);
    const isOwed = !result.failed && this.#root.mail.isExpected;
    return this.#reply(result, request, isOwed ? "Results come only through wait_agent." : "");
  }

  /** A question ends the wait. The host then repeats the call with the answer, and with the deadline as its state. */
  async #wait(input: Record<string, unknown>, request: Request) {
    const questions = this.#questions;
    const asked = Number(input.timeout_ms ?? LONGEST_WAIT_MS);
    const deadline = Math.min(
      Number(request.requestState()) || Infinity,
      Date.now() + Math.min(asked, LONGEST_WAIT_MS),
    );
    questions.answer(request.inputResponses);
    for (;;) {
      // A yes for the session settles the questions that it covers first.
      if (request.inputResponses) await new Promise(setImmediate);
      const inputRequests = questions.next();
      if (inputRequests) return inputRequired({ inputRequests, requestState: String(deadline) });
      const question = new AbortController();
      const interrupt = () => question.abort();
      questions.once("asked", interrupt);
      const timeout_ms = asked >= 0 ? Math.max(0, Math.round(deadline - Date.now())) : input.timeout_ms;
      const signal = AbortSignal.any([request.signal, question.signal]);
      const result = await this.#root.call("wait_agent", { ...input, timeout_ms }, signal);
      questions.off("asked", interrupt);
      if (result.failed && question.signal.aborted && !request.signal.aborted) continue;
      const isCutShort = result.text.startsWith("Timed out");
      return this.#reply(result, request, isCutShort ? "Call wait_agent again for the rest." : "");
    }
  }

  #reply({ text, failed, receipt }: CallResult, { id, signal }: Request, hint: string): CallToolResult {
    this.handover.sent(id, receipt);
    if (signal.aborted) this.handover.cancelled(id);
    return { content: [{ type: "text", text: [text, hint].filter(Boolean).join("\n") }], isError: failed };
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
