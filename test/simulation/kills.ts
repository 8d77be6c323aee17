/** A mixed job in a real process, killed with SIGKILL at seeded moments and resumed until it finishes. */
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempDisposableSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as pause } from "node:timers/promises";
import { readSession } from "../../src/index.ts";
import { byAgent, call, startModelServer } from "../../src/testing/index.ts";
import { Dice } from "./dice.ts";

const PROVIDERS = ["anthropic/claude-sonnet-4-5", "openai/gpt-5", "compatible/model"];
const WORKERS = ["/root/a", "/root/b", "/root/b/inner", "/root/fork"];
const PATIENCE_MS = 60_000;

/** Each command logs that it ran. Its `sleep` ends only if Covey, or Covey's death, ends it. */
function jobOf(tag) {
  const bash = (name, more) => {
    const command = `echo ${name} >> ran.log; sh -c 'sleep 300; :' ${tag} & sleep 0.1`;
    return call("bash", { command, ...more });
  };
  const child = (name, more) => call("spawn_agent", { task_name: name, message: `Job of ${name}`, ...more });
  const send = (target, message) => call("send_message", { target, message });
  const answer = ({ agent, step }) => `<answer ${agent} ${step}>`;
  return byAgent({
    "/root": [
      [child("idle", { run_in_background: false })],
      [send("idle", "Never read"), child("a"), child("b"), child("fork", { fork_turns: "all" })],
      [bash("root"), call("write", { path: "notes.txt", content: "Notes" }), send("a", "Hello a")],
      [call("wait_agent", { targets: ["a"] }), call("read", { path: "notes.txt" })],
      [call("followup_task", { target: "a", message: "Once more" })],
      answer,
    ],
    "/root/idle": [answer],
    "/root/a": [[bash("a1"), bash("a2")], [send("/root", "Hello root")], answer],
    "/root/b": [[child("inner"), bash("b", { run_in_background: true })], [call("wait_agent")], answer],
    "/root/b/inner": [[bash("inner")], answer],
    "/root/fork": (request) => (request.step === 2 ? [bash("fork")] : answer(request)),
  });
}

export async function survive(seed, count = () => {}, mostKills = 5) {
  const dice = new Dice(seed);
  using top = mkdtempDisposableSync(join(tmpdir(), "covey-kill-"));
  const [cwd, home, HOME, TMPDIR] = ["work", "data", "user", "tmp"].map((name) => join(top.path, name));
  for (const folder of [cwd, HOME, TMPDIR]) mkdirSync(folder);
  const tag = basename(top.path);
  const job = jobOf(tag);
  await using server = await startModelServer((request) => pause(dice.below(20)).then(() => job(request)));
  const moments = Array.from({ length: mostKills }, () => ({ events: 1 + dice.below(45), ms: dice.below(25) }));
  const env = {
    PATH: process.env.PATH,
    HOME,
    TMPDIR,
    ANTHROPIC_API_KEY: "dummy",
    OPENAI_API_KEY: "dummy",
    COVEY_HOME: home,
    COVEY_BASE_URL: server.url,
    COVEY_MODEL: PROVIDERS[seed % PROVIDERS.length],
    COVEY_PERMISSIONS: "full",
  };

  let events = [];
  for (let isOver = false; !isOver; ) {
    const [finished, asked] = [events, server.requests.length];
    isOver = await live({ cwd, env }, moments.shift());
    count(isOver ? "finished job" : "kill");
    await checkNoShellIsLeft(tag);
    assert.deepEqual(server.rejected, []);
    using stored = readSession("last", { home, cwd });
    events = [...stored.journal.events()];
    assert.deepEqual(events.slice(0, finished.length), finished, "A committed event was lost or changed.");
    for (const { agent, step } of server.requests.slice(asked)) {
      const done = finished.filter((event) => event.type === "replied" && event.agent === agent).length;
      assert(step >= done, `${agent} was asked for its finished step ${step} again.`);
    }
    if (!isOver) continue;
    assert.equal(stored.state.mailboxes.get("/root/idle")?.size, 1, "The mail of an idle agent was lost.");
    const lastOf = (agent) => server.requests.findLast((request) => request.agent === agent);
    checkMail(events, lastOf);
    checkCommands(readFileSync(join(cwd, "ran.log"), { encoding: "utf8", flag: "a+" }), lastOf, count);
  }
}

/** Whether the process finished before its moment came. */
async function live(options, moment) {
  const args = [join(import.meta.dirname, "victim.ts")];
  const child = spawn(process.execPath, args, {
    ...options,
    stdio: ["ignore", "pipe", "inherit"],
    timeout: PATIENCE_MS,
  });
  let events = 0;
  createInterface(child.stdout).on("line", () => {
    if (++events === moment?.events) setTimeout(() => child.kill("SIGKILL"), moment.ms);
  });
  const [code, signal] = await once(child, "close");
  assert(code === 0 || signal === "SIGKILL", `The process failed or hung: ${code ?? signal}.`);
  return code === 0;
}

async function checkNoShellIsLeft(tag) {
  const isLeft = () => execFileSync("ps", ["-A", "-ww", "-o", "args="], { encoding: "utf8" }).includes(tag);
  const deadline = Date.now() + PATIENCE_MS;
  for (; isLeft(); await pause(20)) assert(Date.now() < deadline, "A shell process outlived Covey.");
}

function checkMail(events, lastOf) {
  const heardOnce = (agent, text) => {
    const received = lastOf(agent).messages.filter(({ role }) => role !== "assistant");
    const times = received.flatMap((message) => message.text.split(text).slice(1)).length;
    assert.equal(times, 1, `${agent} received "${text}" ${times} times.`);
  };
  const spawned = events.filter(({ type }) => type === "spawned").map(({ agent }) => agent);
  assert.deepEqual(spawned.sort(), ["/root", "/root/idle", ...WORKERS].sort());
  heardOnce("/root", "Hello root");
  heardOnce("/root/a", "Hello a");
  heardOnce("/root/a", "Once more");
  for (const { type, agent, calls, body } of events) {
    if (type !== "replied" || calls.length > 0 || agent === "/root") continue;
    heardOnce(agent.replace(/\/\w+$/, ""), body.content[0].text);
  }
}

function checkCommands(log, lastOf, count) {
  const ran = log.split("\n").filter(Boolean);
  assert.equal(new Set(ran).size, ran.length, `A command ran twice: ${ran}.`);
  for (const { messages } of ["/root", ...WORKERS].map(lastOf)) {
    const results = messages.flatMap((message) => message.results);
    for (const { id, input } of messages.flatMap(({ calls }) => calls).filter(({ name }) => name === "bash")) {
      const name = input.command.split(" ")[1];
      const told = input.run_in_background ? JSON.stringify(messages) : results.find((each) => each.id === id).text;
      const isUnknown = /outcome (is )?unknown/i.test(told);
      count(isUnknown ? "command with an unknown outcome" : "command that finished");
      assert(isUnknown || ran.includes(name), `The command ${name} never ran, and the model was told: ${told}`);
    }
  }
}
