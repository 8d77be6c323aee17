/** The ways into Covey. Each does a piece of work, checks that it was done, and tells how long it took. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { type Call, call, type Script, startModelServer } from "../../src/testing/index.ts";
import { COVEY_COMMAND } from "../contestants/index.ts";
import { type Places, run } from "../race.ts";

/** By the name of a row: milliseconds, or megabytes if the name ends in `MEMORY`. */
export type Figures = Record<string, number>;

export const MEMORY = ", memory";

/** Calls of the root. One without a name only prepares for later ones, or loads their code. */
export interface Step {
  name?: string;
  calls: Call[];
  /** What the results must show: once a call, or `times` in all. */
  shows: RegExp;
  times?: number;
  reasoning?: string;
  chunks?: number;
}

/** Only limits differ from the defaults, besides the team's tools and leave to fetch from loopback. */
const SETTINGS = {
  COVEY_MODEL: "compatible/gpt-6.1-sol",
  COVEY_CONTEXT_WINDOW: "10M",
  COVEY_BUDGET: "1000000M",
  COVEY_MAX_AGENTS: "100k",
  COVEY_MAX_STEPS: "1000",
  COVEY_TEAM: "true",
  COVEY_ALLOW: "web_fetch(127.0.0.1)",
};

export const JOBS = { answer: "Answer.", hang: "Hang.", read: "Read.", write: "Write." };

const child: Script = ({ agent, task, step }) => {
  if (task === JOBS.hang) return { hang: true };
  if (task === JOBS.read && step < 3) return [call("read", { path: "notes.txt" })];
  if (task === JOBS.write && step < 1)
    return [call("write", { path: `${agent.split("/").at(-1)}.txt`, content: "new\n" })];
  return "Finished.";
};

export function check(text: string, shows: RegExp, times = 1): void {
  const found = text.match(new RegExp(shows, "gm"))?.length ?? 0;
  assert.equal(found, times, `${shows} shows ${found} times, not ${times}, in: ${text.slice(0, 500)}`);
}

export function environmentOf({ home, data }: Places, url?: string) {
  return {
    PATH: process.env.PATH ?? "",
    HOME: home,
    COVEY_HOME: data,
    ...SETTINGS,
    ...(url && { COVEY_BASE_URL: url }),
  };
}

function node(places: Places, args: string[], script = child) {
  const command = [process.execPath, ...args];
  return run((url) => ({ command, env: environmentOf(places, url) }), { script }, places);
}

/** Times each step from the model's move to the root's next request. */
async function play(places: Places, args: string[], steps: Step[]) {
  const times: Figures = {};
  let [next, start] = [0, 0];
  const { rss } = await node(places, args, (request) => {
    if (request.agent !== "/root") return child(request);
    const [done, step] = [steps[next - 1], steps[next++]];
    if (done) {
      if (done.name) times[done.name] = performance.now() - start;
      const results = request.messages.findLast(({ role }) => role === "assistant")?.calls.length ?? 0;
      assert.equal(results, done.calls.length, "The calls that fit in a reply");
      check(request.last, done.shows, done.times ?? results);
    }
    start = performance.now();
    return step ? { calls: step.calls, reasoning: step.reasoning, chunks: step.chunks } : "Finished.";
  });
  assert(next > steps.length, "The root ended early.");
  return { times, rss };
}

const HOST = join(import.meta.dirname, "host.js");
const TIMED_COMMAND = join(import.meta.dirname, "command.js");

/** With `whole`, the peak memory of the process goes under that name. */
export async function library(places: Places, steps: Step[], whole?: string): Promise<Figures> {
  const { times, rss } = await play(places, [HOST, "run"], steps);
  return { ...times, ...(whole && { [whole + MEMORY]: rss }) };
}

/** The library's readers on the last session, timed in their process. Each tells how many events it has seen. */
export async function readers(places: Places, leastEvents: number): Promise<Figures> {
  const figures: Record<string, { ms: number; events: number }> = JSON.parse(
    (await node(places, [HOST, "read"])).stdout,
  );
  for (const [name, { events }] of Object.entries(figures)) assert(events >= leastEvents, `${name}: ${events} events`);
  return Object.fromEntries(Object.entries(figures).map(([name, { ms }]) => [name, ms]));
}

/** One session takes prompt after prompt, each of ten reads, and compacts its history again and again. */
export async function conversation(places: Places, prompts: number): Promise<Figures> {
  const reads = Array(10).fill(call("read", { path: "notes.txt" }));
  const script: Script = ({ last }) => (last === JOBS.read ? reads : "Finished.");
  const { stdout, rss } = await node(places, [HOST, "converse", String(prompts), JOBS.read], script);
  const { ms, calls, summaries } = JSON.parse(stdout);
  assert.equal(calls, prompts * reads.length);
  assert(summaries > 0, "The history was never compacted.");
  return { "`session.run`": ms, [`\`session.run\`${MEMORY}`]: rss };
}

export async function coveyRun(places: Places, steps: Step[], name: string): Promise<Figures> {
  const { times } = await play(places, [COVEY_COMMAND, "run", "Start."], steps);
  return { [name]: Object.values(times).reduce((a, b) => a + b) };
}

/** A real client makes the calls, one at a time. */
export async function mcp(places: Places, steps: Step[]): Promise<Figures> {
  await using server = await startModelServer(child, { record: false });
  await using stack = new AsyncDisposableStack();
  const client = stack.adopt(new Client({ name: "bench", version: "1" }), (each) => each.close());
  const launch = { command: process.execPath, args: [COVEY_COMMAND, "mcp"], cwd: places.workspace };
  await client.connect(
    new StdioClientTransport({ ...launch, env: environmentOf(places, server.url), stderr: "ignore" }),
  );
  const times: Figures = {};
  for (const { name, calls, shows, times: count = calls.length } of steps) {
    const results: string[] = [];
    const start = performance.now();
    for (const { name, input } of calls)
      results.push((await client.callTool({ name, arguments: input })).content[0].text);
    if (name) times[`MCP, ${name}`] = performance.now() - start;
    check(results.join("\n"), shows, count);
  }
  assert.deepEqual(server.rejected, []);
  return times;
}

/** A command's words, what it must print, and how often. */
export type Command = [words: string, shows: RegExp, times?: number];

/** Gives the time of each command and, with `memory`, its peak memory. */
export async function commands(places: Places, list: Command[], { memory = false } = {}): Promise<Figures> {
  const figures: Figures = {};
  for (const [words, shows, times] of list) {
    const { rss, stdout } = await node(places, [TIMED_COMMAND, ...words.split(" ")]);
    check(stdout, shows, times);
    figures[`\`covey ${words}\``] = Number(readFileSync(join(places.home, "took"), "utf8"));
    if (memory) figures[`\`covey ${words}\`${MEMORY}`] = rss;
  }
  return figures;
}
