/** Records an ACP agent's tool calls, and checks them against Covey's permissions. */
import type {
  RequestPermissionRequest,
  RequestPermissionResponse,
  ToolCallUpdate,
} from "@agentclientprotocol/sdk/unstable";
import type { Access } from "../../../core/authority.ts";
import { messageOf, Refusal } from "../../../core/errors.ts";
import type { CallRef } from "../../../core/runner.ts";
import type { Invocation } from "../adapter.ts";

/** Kinds of call, by the names that rules know them under. */
const TOOLS = new Map(
  Object.entries({
    read: "read",
    search: "grep",
    edit: "edit",
    delete: "edit",
    move: "edit",
    execute: "bash",
    fetch: "web_fetch",
  }),
);

/** All that is known of a call so far, since an agent reports it in pieces. */
type KnownCall = ToolCallUpdate & { paths: string[]; refusal?: string; isOver?: boolean };

export class Calls {
  readonly #invocation: Invocation;
  readonly #known = new Map<string, KnownCall>();

  constructor(invocation: Invocation) {
    this.#invocation = invocation;
  }

  get count(): number {
    return this.#known.size;
  }

  record(update: ToolCallUpdate): void {
    const call = this.#mergeUpdate(update);
    const { status, content, toolCallId, refusal } = call;
    // A pending call may not have its input yet.
    if (call.isOver || !status || status === "pending") return;
    const { tool } = this.#start(call);
    if (status === "in_progress") return;
    call.isOver = true;
    const texts = content?.flatMap((part) =>
      part.type === "content" && part.content.type === "text" ? part.content.text : [],
    );
    const output = { text: refusal ?? texts?.join("\n") ?? "", failed: status === "failed" };
    this.#invocation.recorder.finished(toolCallId, output, tool === "edit" ? call.paths : []);
  }

  /** Answers a request for permission. It never allows "always", after which the agent would stop asking. */
  async decide({ toolCall, options }: RequestPermissionRequest): Promise<RequestPermissionResponse> {
    const { turn, meter, restrictions } = this.#invocation;
    const call = this.#mergeUpdate(toolCall);
    let kind = "reject_once";
    try {
      if (call.isOver) throw new Refusal("The call is over.");
      const ref = this.#start(call);
      const accesses = accessesOf(call, ref.tool, turn.workspace.root);
      const isOpaque = ref.tool === "grep" || accesses.some((access) => access.kind === "call");
      if (isOpaque && restrictions.deny.length > 0)
        throw new Refusal("This call can't be checked against the deny rules.");
      if (isOpaque && restrictions.ask.length > 0)
        throw new Refusal("This call can't be checked against the ask rules.");
      for (const access of accesses) await turn.authorize(ref, access, meter.signal);
      await turn.committed();
      kind = "allow_once";
    } catch (error) {
      call.refusal = messageOf(error);
    }
    const optionId = options.find((option) => option.kind === kind)?.optionId;
    return { outcome: optionId === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId } };
  }

  #mergeUpdate(update: ToolCallUpdate): KnownCall {
    const call = this.#known.get(update.toolCallId) ?? { toolCallId: update.toolCallId, paths: [] };
    const rawInput = { ...Object(call.rawInput), ...Object(update.rawInput) };
    const diffs = update.content?.filter((part) => part.type === "diff") ?? [];
    const paths = new Set([...call.paths, ...[...(update.locations ?? []), ...diffs].map(({ path }) => path)]);
    Object.assign(call, Object.fromEntries(Object.entries(update).filter(([, value]) => value != null)));
    this.#known.set(call.toolCallId, Object.assign(call, { rawInput, paths: [...paths] }));
    return call;
  }

  #start({ toolCallId, kind, name, title, rawInput, paths }: KnownCall): CallRef {
    const tool = TOOLS.get(kind ?? "") ?? name ?? "tool";
    const subject = (tool === "read" || tool === "edit" ? paths[0] : undefined) ?? title ?? "";
    return this.#invocation.recorder.started(toolCallId, { tool, input: rawInput }, subject);
  }
}

function accessesOf({ kind, title, rawInput, paths }: KnownCall, tool: string, root: string): Access[] {
  const { command, url, path } = Object(rawInput);
  const domain = URL.parse(url)?.hostname;
  if (kind === "execute" && typeof command === "string") {
    return [{ kind: "shell", command, escalate: "an ACP agent runs its commands itself." }];
  }
  if (kind === "fetch" && domain) return [{ kind: "network", domain }];
  if (kind === "search") return [String(path ?? root), ...paths].map((each) => ({ kind: "read", path: each }));
  if ((kind === "read" || tool === "edit") && paths.length > 0) {
    return paths.map((each) => ({ kind: kind === "read" ? "read" : "write", path: each }));
  }
  return [{ kind: "call", mutates: true, ask: `Its agent asks before this: ${title ?? tool}` }];
}
