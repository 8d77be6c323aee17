// An MCP server for tests: on stdio, or with the argument `http` on a loopback port that it prints.
import { createServer } from "node:http";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";

const say = (text) => ({ content: [{ type: "text", text: String(text) }] });
const state = { count: 0, waiting: 0, cancelled: 0, token: "" };
let announce: ((uri: string) => void) | undefined;

function build() {
  const server = new McpServer({ name: "test", version: "1" }, { capabilities: { resources: { subscribe: true } } });
  const readOnly = { annotations: { readOnlyHint: true } };
  server.registerTool("echo", { ...readOnly, inputSchema: z.object({ text: z.string() }) }, ({ text }) => say(text));
  server.registerTool("state", readOnly, () => say(JSON.stringify({ ...state, pid: process.pid, env: process.env })));
  server.registerTool("picture", {}, () => ({
    content: ["image/png", "image/svg+xml"].map((mimeType) => ({ type: "image", mimeType, data: "AAAA" })),
  }));
  server.registerTool("fail", {}, () => ({ ...say("no luck"), isError: true }));
  server.registerTool(
    "crash",
    {},
    () => new Promise(() => process.stderr.write("out of cheese\n", () => process.exit(3))),
  );
  server.registerTool("wait", {}, ({ mcpReq }) => {
    state.waiting++;
    return new Promise(() => mcpReq.signal.addEventListener("abort", () => state.cancelled++));
  });
  server.registerTool("bump", {}, async () => {
    state.count++;
    await (announce ? announce("test://count") : server.server.sendResourceUpdated({ uri: "test://count" }));
    return say("done");
  });
  for (const name of ["a.b", "a_b", `${"long".repeat(20)}1`, `${"long".repeat(20)}2`]) {
    server.registerTool(name, {}, () => say(name));
  }
  server.registerResource("count", "test://count", {}, ({ href }) => ({
    contents: [{ uri: href, text: `${state.count}` }],
  }));
  server.server.setRequestHandler("resources/subscribe", () => ({}));
  server.server.setRequestHandler("resources/unsubscribe", () => ({}));
  return server;
}

if (process.argv[2] === "http") {
  const handler = createMcpHandler(build);
  announce = (uri) => handler.notify.resourceUpdated(uri);
  const http = createServer(async (request, response) => {
    const { method, headers } = request;
    state.token = headers.authorization;
    const gone = new AbortController();
    response.on("close", () => gone.abort());
    const init = {
      method,
      headers,
      signal: gone.signal,
      duplex: "half",
      body: method === "POST" ? request : undefined,
    };
    const answer = await handler.fetch(new Request("http://127.0.0.1/mcp", init));
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    for await (const chunk of answer.body ?? []) response.write(chunk);
    response.end();
  }).listen(0, "127.0.0.1", () => console.log(http.address().port));
} else {
  console.log('Starting…\n{"level":"info"}');
  serveStdio(build);
  if (process.argv[2] === "stubborn") {
    process.on("SIGTERM", () => {});
    setInterval(() => {}, 1000);
  }
}
