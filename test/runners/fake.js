/** Stands in for a program. Each start plays the next list of moves in `plays.json`, and logs what it was given. */
import { spawn } from "node:child_process";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";

const [name, ...args] = process.argv.slice(2);
const log = join(process.env.HOME, "starts.jsonl");
const say = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

if (args[0] === "mcp") {
  console.log('[{"name":"covey"}]');
  process.exit();
}
const count = existsSync(log) ? readFileSync(log, "utf8").split("\n").length - 1 : 0;
const moves = JSON.parse(readFileSync(join(process.env.HOME, "plays.json"), "utf8"))[count];
const lines = name === "codex" ? undefined : createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const read = async () => JSON.parse((await lines.next()).value);

/** As an ACP agent, up to the prompt. */
async function greet() {
  for (;;) {
    const { id, method, params } = await read();
    if (method === "session/prompt") return { id, input: params.prompt[0].text };
    const capabilities = { protocolVersion: 1, agentCapabilities: { loadSession: !args.includes("--forgetful") } };
    say({ id, result: method === "initialize" ? capabilities : { sessionId: "s" } });
  }
}

const given = {
  codex: async () => ({ input: await text(process.stdin) }),
  pi: async () => ({ input: (await read()).message }),
};
const { id, input } = await (given[name] ?? greet)();
const helper = moves.some((move) => move.hang) && spawn("sleep", ["600"], { stdio: "inherit" });
appendFileSync(log, `${JSON.stringify({ args, input, env: process.env, pids: [process.pid, helper.pid] })}\n`);

const update = (update) => say({ method: "session/update", params: { sessionId: "s", update } });
const tell = (text) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });

for (const move of moves) {
  if (move.type) console.log(JSON.stringify(move));
  if (move.bytes) process.stdout.write(Buffer.from(move.bytes));
  if (move.bytes) await delay(20);
  if (move.stderr) process.stderr.write(move.stderr);
  if (move.hang) await delay(600_000);
  if (move.tell) tell(move.tell);
  if (move.end) say({ id, result: move.end });
  if (move.ask) {
    const options = ["allow_always", "allow_once", "reject_once"].map((kind) => ({ kind, optionId: kind, name: kind }));
    say({ id: "q", method: "session/request_permission", params: { sessionId: "s", toolCall: move.ask, options } });
    const { optionId } = (await read()).result.outcome;
    const status = optionId === "allow_once" ? "completed" : "failed";
    update({ sessionUpdate: "tool_call_update", toolCallId: move.ask.toolCallId, status });
  }
}
process.stdout.write("", () => process.exit(moves.at(-1)?.exit ?? 0));
