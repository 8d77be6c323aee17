import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { count, eventsOf, isAlive, latch, next, simpleTool, spawn, start } from "../kit.ts";

const bash = (command, more) => call("bash", { command, ...more });
const idIn = (text) => /task (\w{9})/.exec(text)[1];
const withShell = (script, options) => start(script, { tools: codingTools(), permissions: "full", ...options });
const UNTIL_GO = "until [ -e go ]; do sleep 0.01; done";

async function pidIn({ cwd }) {
  const file = join(cwd, "pid");
  await expect.poll(() => existsSync(file) && readFileSync(file, "utf8"), { timeout: 20_000 }).toMatch(/\d\n/);
  return Number(readFileSync(file, "utf8"));
}

test("an owner that has answered waits for its background shell, and is told of it once", async () => {
  const { session, requestsOf } = await withShell({
    "*": [
      [bash(`${UNTIL_GO}; echo BUILT; exit 3`, { run_in_background: true })],
      [bash("touch go")],
      "started",
      "noted",
    ],
  });
  const child = session.spawn({ message: "go" });
  await child.wait();
  const [, launched] = requestsOf(child.path);
  expect(launched.last).toMatch(/task b\w{8}\. Its output goes to \/.*\.txt/);
  const { text } = requestsOf(child.path).at(-1);
  expect(text).toContain(`<task-notification task="${idIn(launched.last)}" status="failed">\nBUILT\n[Exit code 3.]`);
  expect(count(text, "<task-notification")).toBe(1);
});

test("a foreground shell moves to the background in time, without restarting", async () => {
  const { session, lastOf, places } = await withShell(
    { "/root": [[bash(`echo run >> runs; ${UNTIL_GO}; echo LATE`)], [bash("touch go")], "end"] },
    { backgroundAfter: 0.2 },
  );
  await session.run("go");
  expect(lastOf("/root").text).toMatch(/Still running[\s\S]*status="completed">\nLATE/);
  expect(readFileSync(join(places.cwd, "runs"), "utf8")).toBe("run\n");
});

test("task_output gives only what is new, and all of it again when asked", async () => {
  const output =
    (more) =>
    ({ text }) => [call("task_output", { task_id: idIn(text), ...more })];
  const settle = (file) => [bash(`until [ -e ${file} ]; do sleep 0.01; done; sleep 0.1`)];
  const { session, requestsOf } = await withShell({
    "/root": [
      [bash(`echo één; touch one; ${UNTIL_GO}; echo twee`, { run_in_background: true })],
      settle("one"),
      output(),
      ({ text }) => [bash("touch go"), call("wait_agent", { targets: [idIn(text)] })],
      output(),
      output({ full: true }),
      "end",
    ],
  });
  await session.run("go");
  const pages = [3, 5, 6].map((step) => requestsOf("/root")[step].last.split("\n").slice(1).join(" "));
  expect(pages).toEqual(["één  [offset 6]", "twee  [offset 11]", "één twee  [offset 11]"]);
});

test("a stop that races completion 1,000 times gives at most one notification, and one end", async () => {
  const ticks = async (n) => {
    for (let i = 0; i < n; i++) await new Promise(setImmediate);
  };
  let round = 0;
  const job = {
    kind: { name: "chore", letter: "c" },
    description: "race",
    run: () => ticks(round % 6).then(() => ({ text: "FINISHED" })),
  };
  const { session } = await start(
    ({ agent, step, text }) => {
      if (agent.endsWith("/child")) return ticks(round % 4).then(() => "done");
      if (step === 0) return [call("launch", {}), spawn("child")];
      if (step === 1) return [call("task_stop", { task_id: idIn(text) }), call("task_stop", { task_id: "child" })];
      const wasKilled = text.includes(": killed");
      return `${count(text, "<task-notification agent")} ${count(text, "<task-notification task") + Number(wasKilled)} ${wasKilled}`;
    },
    {
      tools: [simpleTool("launch", async (_, { runJob }) => (await runJob(job, { background: true })).text)],
      maxAgents: 1000,
      budget: 1e9,
      modelOptions: { record: false },
    },
  );
  const outcomes = new Set();
  for (; round < 1000; round++) outcomes.add((await session.spawn({ message: "go" }).wait()).text);
  expect([...outcomes].toSorted()).toEqual(["1 1 false", "1 1 true"]);
  expect((await eventsOf(session)).filter(({ type }) => type === "task_ended")).toHaveLength(1000);
});

test.each([
  ["its result, if it is a service", { service: true }, (_child, answer) => answer.open()],
  ["an interrupt", { run_in_background: true }, (child) => child.interrupt()],
  ["a stop", { run_in_background: true }, (child) => child.stop()],
])("a child's background shell ends with %s", async (_name, how, end) => {
  const answer = latch();
  const { session, places } = await withShell({
    "*": [[bash("echo $$ > pid; sleep 60", how)], () => answer.pass("done")],
  });
  const child = session.spawn({ message: "go" });
  const pid = await pidIn(places);
  await end(child, answer);
  await child.wait();
  await expect.poll(() => isAlive(pid), { timeout: 20_000 }).toBe(false);
  expect([...session.state.tasks.values()]).toMatchObject([{ status: "killed", owner: child.path }]);
});

test("the root's service outlives its run, and after close no process, socket or timer is left", async () => {
  const handles = () => process.getActiveResourcesInfo().filter((kind) => /Process|Pipe|TCP|Timeout/.test(kind));
  const before = handles();
  const { session, places } = await withShell({
    "/root": [[bash("echo $$ > pid; sleep 60", { service: true })], "serving"],
  });
  expect((await session.run("go")).text).toBe("serving");
  const pid = await pidIn(places);
  expect(isAlive(pid)).toBe(true);
  await session.close();
  expect(isAlive(pid)).toBe(false);
  // A closed handle leaves the list a tick or two later.
  await new Promise((resolve) => setTimeout(resolve, 20));
  await new Promise(setImmediate);
  expect(before).toEqual(expect.arrayContaining(handles()));
  expect(handles().length).toBeLessThanOrEqual(before.length);
});

test("a shell that a suspension cut off is reported to its owner", async () => {
  const script = { "/root": [[bash("sleep 60", { run_in_background: true })], "started", ({ last }) => last] };
  const first = await withShell(script);
  first.session.run("go");
  await next(first.session, ({ type }) => type === "turn_ended");
  await first.session.close({ suspend: true });
  const { session } = await withShell(script, { places: first.places, resume: "last" });
  expect((await session.run()).text).toMatch(/status="killed">\n.*outcome is unknown/);
});

test("an agent's output is paged in bytes, and written to its file on request", async () => {
  const { session } = await start(({ step }) => (step === 0 ? "één" : "twee"));
  const child = session.spawn({ message: "go" });
  await child.wait();
  const { offset } = session.tasks.output(child.id);
  await child.followUp("more");
  await child.wait();
  expect(session.tasks.output(child.id, { offset })).toEqual({ text: "twee\n", offset: 11 });
  expect(readFileSync(session.tasks.get(child.id).output_file, "utf8")).toBe("één\ntwee\n");
  expect(() => session.tasks.output(child.id, { offset: -1 })).toThrow("An offset can't be -1");
});

const SERVER = join(import.meta.dirname, "../mcp-tools/server.ts");

async function httpServer() {
  const child = execFile(process.execPath, [SERVER, "http"], { env: {} });
  onTestFinished(() => void child.kill());
  return { url: `http://127.0.0.1:${Number(await once(child.stdout, "data"))}/mcp` };
}

test.each([
  ["stdio", () => ({ command: process.execPath, args: [SERVER] }), /gone\. It exited with code 3[\s\S]*out of cheese/],
  ["HTTP", httpServer, /ECONNREFUSED/],
])(
  "a monitor on %s merges a burst of changes, and fails with the cause when its server dies",
  async (_, open, cause) => {
    const server = await open();
    const { session, lastOf } = await start(
      ({ step, text }) => {
        if (step === 0) return [call("monitor_mcp", { server: "s", uri: "test://count" })];
        if (step === 1) return Array.from({ length: 20 }, () => call("mcp__s__bump", {}));
        if (/status="failed"/.test(text)) return "end";
        const wait = call("wait_agent", { targets: [idIn(text)] });
        return /status="changed">\n20\n/.test(text) ? [call("mcp__s__crash", {}), wait] : [wait];
      },
      { mcpServers: { s: server }, permissions: "full" },
    );
    await session.run("go");
    const { text } = lastOf("/root");
    expect(count(text, 'status="changed"')).toBeLessThan(20);
    expect(text.split('status="failed">')[1]).toMatch(cause);
    expect(session.tasks.list()).toMatchObject([{ kind: "monitor_mcp", status: "failed" }]);
  },
);

test("an agent that asks for its own output is told that it is no task", async () => {
  const { session } = await start({ "/root": [[call("task_output", { task_id: "/root" })], ({ last }) => last] });
  expect((await session.run("go")).text).toContain("/root is you");
});

test("the host's own task shows its progress to the host, and is out of a model's reach", async () => {
  const work = latch();
  const about = (tool) => call(tool, { task_id: id });
  const { session } = await start({
    "/root": [() => [call("task_list", {}), about("task_output"), about("task_stop")], ({ last }) => last],
  });
  const { id } = session.tasks.launch({
    kind: { name: "import", letter: "i" },
    description: "rows",
    run: ({ progress }) => progress("Row 7") ?? work.pass({ text: "" }),
  });
  await session.agent("/root").followUp("go");
  await next(session, ({ type }) => type === "turn_ended");
  expect(session.tasks.get(id)).toMatchObject({ status: "running", activity: "Row 7" });
  work.open();
  const { text } = await session.run();
  expect([text.includes("You have no tasks"), count(text, "not yours")]).toEqual([true, 2]);
});
