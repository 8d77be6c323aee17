/** The commands and readers that work on what is on disk. */
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { listen, openSession } from "../../src/index.ts";
import { call, type Script, scriptedModel } from "../../src/testing/index.ts";
import { COVEY_COMMAND } from "../contestants/index.ts";
import type { Places } from "../race.ts";
import { type Command, commands, conversation, environmentOf, type Figures, JOBS, library, readers } from "./faces.ts";
import { graph, many, put, source } from "./tools.ts";
import type { Subject } from "./workload.ts";

const read = () => call("read", { path: "notes.txt" });

/** A session in this process, which only gives the commands something to work on. */
function open({ workspace, data }: Places, script: Script, resume?: string) {
  const model = scriptedModel(script, { record: false });
  return openSession({
    cwd: workspace,
    home: data,
    env: {},
    discover: false,
    model,
    resume,
    contextWindow: 1e7,
    budget: 1e12,
  });
}

/** From the start of `covey attach` until its terminal shows the root's answer. */
async function attach(places: Places): Promise<number> {
  const start = performance.now();
  const line = 'exec "$NODE" "$COVEY" attach last';
  const env = { ...environmentOf(places), NODE: process.execPath, COVEY: COVEY_COMMAND };
  const terminal = spawn("script", ["-qec", line, "/dev/null"], { cwd: places.workspace, env, timeout: 60_000 });
  const ended = once(terminal, "exit");
  let screen = "";
  for await (const chunk of terminal.stdout) {
    screen += chunk;
    if (screen.includes("Finished.")) break;
  }
  const ms = performance.now() - start;
  terminal.kill();
  await ended;
  assert.match(screen, /Finished\./);
  return ms;
}

async function steering(places: Places): Promise<Figures> {
  await using session = await open(places, () => ({ hang: true }), "last");
  await using _channel = listen(session);
  const figures = {
    "`covey attach last`, with its start": await attach(places),
    ...(await commands(places, [
      ["send last Hello", /^Sent/],
      ["stop last", /^Stopped/],
    ])),
  };
  assert.equal(session.agent("/root").status, "shutdown");
  return figures;
}

/** All that can be done with the last session, whose root has made `calls` calls that start `agents` children. */
async function onSession(places: Places, calls: number, agents: number): Promise<Figures> {
  const bulky: Command[] = [
    ["export last", /"type":"tool_finished".*"agent":"\/root"/, calls],
    ["resume last Again", /^Finished/],
  ];
  return {
    ...(await readers(places, 2 * calls)),
    ...(await commands(places, [
      ["ls", / completed /],
      ["show last", /^[├└].* completed/, agents],
      ["show last /root", /^\[calls /, calls],
    ])),
    ...(await commands(places, bulky, { memory: true })),
    ...(await steering(places)),
    ...(await commands(places, [
      ["dream --force", /^Read 1 new/],
      ["rm last", /^Removed/],
    ])),
  };
}

export const STORED: Subject[] = [
  {
    what: "# sessions",
    usual: 100,
    async measure(places, count) {
      for (let n = 0; n < count; n++) {
        await using session = await open(places, ({ step }) => (step < 5 ? [call("list_agents")] : "Finished."));
        await session.run("Start.");
      }
      return await commands(places, [
        ["ls", / completed /, count],
        ["ls --json", /"status":"completed"/, count],
        ["show last", /^Status +completed/],
        ["doctor", new RegExp(` ${count} sessions`)],
        ["dream --force", new RegExp(`^Read ${count} new`)],
        ["rm last", /^Removed/],
      ]);
    },
  },
  {
    what: "A session of # agents",
    usual: 200,
    async measure(places, agents) {
      put(places, "notes.txt", source(1000));
      const calls = many(200, () => call("spawn_agent", { message: JOBS.read, run_in_background: false }));
      await library(
        places,
        many(agents / 200, () => ({ calls, shows: /^Finished/ })),
      );
      return await onSession(places, agents, agents);
    },
  },
  {
    what: "A transcript of # calls with 2 KB results",
    usual: 500,
    async measure(places, calls) {
      put(places, "notes.txt", source(2000));
      await library(
        places,
        many(calls / 100, () => ({ calls: many(100, read), shows: /value0 / })),
      );
      return await onSession(places, calls, 0);
    },
  },
  {
    what: "# prompts in one session",
    usual: 50,
    measure(places, prompts) {
      put(places, "notes.txt", source(2000));
      return conversation(places, prompts);
    },
  },
  {
    what: "# role files",
    usual: 200,
    measure(places, count) {
      for (let n = 0; n < count; n++) {
        const header = `name: r${n}\ndescription: Role ${n}\ntools: read, grep`;
        put(places, `.covey/agents/r${n}.md`, `---\n${header}\n---\n${source(3000)}`);
      }
      return commands(places, [
        ["roles", /^r\d+ /, count],
        ["doctor", new RegExp(`roles +${count / 100}0\\d found`)],
        ["run Hello", /^Finished/],
      ]);
    },
  },
  {
    what: "A workflow of # nodes",
    usual: 1000,
    measure(places, nodes) {
      put(places, "flow.yaml", graph(nodes));
      return commands(places, [
        ["flow check flow.yaml", /nodes, no faults/],
        ["flow graph flow.yaml", /-->/, 2 * (nodes - 10)],
      ]);
    },
  },
];
