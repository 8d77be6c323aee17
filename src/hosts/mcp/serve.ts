/** Serves a tree's tools over stdio, with the MCP host as its root. */
import { CLIENT_CAPABILITIES_META_KEY, Server, type Tool } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { INSIDE } from "../../config/inside.ts";
import { onAbort } from "../../core/abort.ts";
import type { ToolSchema } from "../../core/model.ts";
import { type OutsideRoot, openRoot, type SessionOptions } from "../../index.ts";
import { Calls } from "./calls.ts";
import type { Handover } from "./handover.ts";
import { Questions } from "./questions.ts";

const IDENTITY = { name: "covey", version: "1" };
/** The SDK counts each question in one wait as a round. */
const OPTIONS = { capabilities: { tools: {} }, inputRequired: { maxRounds: 1000 } };
const FORK_TURNS = {
  type: "string",
  description: '"none" (default) or a number of last turns. It then reads earlier results, but never your conversation',
} as const;
const READ_ONLY = ["wait_agent", "list_agents", "task_list", "task_output"];

/** Resolves when the host hangs up or `signal` aborts. Work in progress is left for `resume`. */
export async function serveMcp(options: SessionOptions, signal: AbortSignal, onOpen: (root: OutsideRoot) => void) {
  if (process.env[INSIDE]) return await serve(() => new Server(IDENTITY), signal);
  const questions = new Questions();
  const root = await openRoot({ ...options, wakes: false, approve: questions.approve });
  const calls = new Calls(root, questions);
  const createServer = () => {
    const server = new Server(IDENTITY, OPTIONS);
    server.setRequestHandler("tools/list", () => ({ tools: root.tools.map(describe) }));
    server.setRequestHandler("tools/call", ({ params }, { mcpReq }) => {
      const capabilities = Object(mcpReq.envelope)[CLIENT_CAPABILITIES_META_KEY] ?? server.getClientCapabilities();
      const { elicitation } = Object(capabilities);
      questions.canAsk = Boolean(elicitation && (elicitation.form || !elicitation.url));
      return calls.answer(params.name, params.arguments ?? {}, mcpReq);
    });
    return server;
  };
  try {
    onOpen(root);
    await serve(createServer, signal, calls.handover);
  } finally {
    calls.handover.confirmAll();
    await root.close({ suspend: true });
  }
}

async function serve(createServer: () => Server, signal: AbortSignal, handover?: Handover) {
  let server: Server;
  const transport = new StdioServerTransport();
  const connection = serveStdio(() => (server = createServer()), { transport });
  const { promise, resolve } = Promise.withResolvers<void>();
  const { onmessage, onclose, send } = transport;
  // The SDK doesn't tell when it has answered a call, and drops a cancellation that comes after that.
  transport.send = async (message) => {
    await send.call(transport, message);
    if ("result" in message) handover?.answered(message.id, () => server.ping());
  };
  transport.onmessage = (message) => {
    if ("method" in message && message.method === "notifications/cancelled") {
      handover?.cancelled(Object(message.params).requestId);
    }
    onmessage?.(message);
  };
  transport.onclose = () => {
    onclose?.();
    resolve();
  };
  using _abort = onAbort(signal, resolve);
  await promise;
  await connection.close();
}

function describe({ name, description, inputSchema }: ToolSchema): Tool {
  const properties = { ...inputSchema.properties, ...(name === "spawn_agent" && { fork_turns: FORK_TURNS }) };
  const annotations = { readOnlyHint: READ_ONLY.includes(name) };
  return { name, description, annotations, inputSchema: { ...inputSchema, properties } as Tool["inputSchema"] };
}
