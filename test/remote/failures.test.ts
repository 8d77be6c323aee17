/** Workers, the server and the client as separate processes, which are killed. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { expect, inject, onTestFinished, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { readSession } from "../../src/index.ts";
import { byAgent, call, startModelServer } from "../../src/testing/index.ts";
import { count, latch, repository, scratch, spawn } from "../kit.ts";
import { bareRepository } from "./kit.ts";
import { fleet } from "./processes.ts";
import { startTemporal } from "./server.ts";

const LONG = { timeout: 240_000 };

async function stage(script, address = inject("temporal")) {
  const model = await startModelServer(byAgent(script));
  const machines = fleet({
    COVEY_MODEL: "compatible/m",
    COVEY_BASE_URL: model.url,
    COVEY_PERMISSIONS: "full",
    COVEY_TEMPORAL: address,
    TEMPORAL_TASK_QUEUE: randomUUID(),
    COVEY_GIT_REMOTE: bareRepository(),
  });
  onTestFinished(async () => {
    await machines[Symbol.asyncDispose]();
    await model[Symbol.asyncDispose]();
    expect(model.rejected).toEqual([]);
  });
  return { model, ...machines };
}

const bash = (command) => [call("bash", { command })];
const delegate = (more) => [
  [spawn("far", { isolation: "remote", ...more })],
  [call("wait_agent", {})],
  ({ last }) => last,
];

test("another worker takes over with the last step's files, and repeats no command", LONG, async () => {
  const outside = scratch().cwd;
  const [runs, release] = [join(outside, "runs"), join(outside, "release")];
  const { model, covey, worker } = await stage({
    "/root": delegate({ merge: true }),
    "*": [
      bash("echo finished >> log"),
      bash(
        `echo unfinished >> log; echo ran >> ${runs}; while [ -d ${outside} -a ! -e ${release} ]; do sleep 0.2; done`,
      ),
      bash("cat log"),
      "done",
    ],
  });
  const places = repository({ log: "start\n" });
  const first = await worker();
  const run = covey(places, "run", "go");
  await expect.poll(() => existsSync(runs)).toBe(true);
  await worker();
  await first.kill();
  writeFileSync(release, "");
  expect(await run.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('merged="true"') });
  const heard = model.requests.filter(({ agent }) => agent === "/root/far").map(({ last }) => last);
  expect(heard.slice(2)).toEqual([expect.stringContaining("Outcome unknown"), "start\nfinished"]);
  expect([runs, join(places.cwd, "log")].map((file) => readFileSync(file, "utf8"))).toEqual([
    "ran\n",
    "start\nfinished\n",
  ]);
});

test("on SIGTERM a worker finishes its step, and then exits", LONG, async () => {
  const gate = latch();
  const { model, covey, worker } = await stage({
    "/root": delegate({ tools: [] }),
    "*": [() => gate.pass("THE ANSWER")],
  });
  const draining = await worker();
  const run = covey(scratch(), "run", "go");
  await gate.reached;
  draining.kill("SIGTERM");
  await expect.poll(() => draining.output.stderr).toContain("Finishing");
  gate.open();
  expect((await draining.ended).code).toBe(0);
  expect((await run.ended).stdout).toContain("THE ANSWER");
  expect(model.requests.filter(({ agent }) => agent === "/root/far")).toHaveLength(1);
});

/** A copy of the package that finds only its dependencies and these peers. */
function installedWith(peers) {
  const [places, source] = [scratch(), join(import.meta.dirname, "../..")];
  for (const part of ["bin", "dist", "package.json"]) {
    cpSync(join(source, part), join(places.cwd, part), { recursive: true });
  }
  for (const name of [...Object.keys(manifest.dependencies), ...peers]) {
    const link = join(places.cwd, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(source, "node_modules", name), link);
  }
  return { ...places, program: join(places.cwd, "bin/covey.js") };
}

test("without the SDK, a worker and a spawn say what to install", async () => {
  const { covey } = await stage({ "/root": delegate({ tools: [] }) });
  const bare = installedWith([]);
  expect((await covey(bare, "worker").ended).stderr).toContain("npm install @temporalio/client");
  expect((await covey(bare, "run", "go").ended).stdout).toContain("npm install @temporalio/client");
});

test("a worker starts where the SDK's own packages are nested, as a global install leaves them", LONG, async () => {
  const { covey } = await stage({ "/root": delegate({ tools: [] }), "*": ["THE ANSWER"] });
  const sdk = ["client", "worker", "envconfig"].map((name) => `@temporalio/${name}`);
  const worker = covey(installedWith(sdk), "worker");
  await expect.poll(() => worker.output.stderr).toContain("Serving");
  expect((await covey(scratch(), "run", "go").ended).stdout).toContain("THE ANSWER");
});

test("a suspended session is removed only once it is stopped, which ends its workflows", LONG, async () => {
  const { model, covey, worker } = await stage({ "/root": delegate(), "*": [bash("touch made"), { hang: true }] });
  const places = repository({ a: "" });
  await worker();
  const run = covey(places, "run", "go");
  const requests = () => model.requests.filter(({ agent }) => agent === "/root/far");
  await expect.poll(() => requests().length).toBe(2);
  await run.kill("SIGINT");
  expect(await covey(places, "rm", "last").ended).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/covey stop/),
  });

  const astray = { ...places, env: { ...places.env, TEMPORAL_NAMESPACE: "missing" } };
  expect((await covey(astray, "stop", "last").ended).stderr).toContain("Can't use the Temporal server");
  expect(requests()[1].signal.aborted).toBe(false);
  expect(await covey(places, "stop", "last").ended).toMatchObject({ code: 0, stderr: "" });
  await expect.poll(() => requests()[1].signal.aborted).toBe(true);
  expect((await covey(places, "rm", "last").ended).stdout).toMatch(/Removed.*Kept the branch.*1 file/s);
});

test("a run whose server stays away is suspended, with the reason", LONG, async () => {
  await using server = await startTemporal();
  const { model, covey, worker } = await stage(
    { "/root": delegate({ tools: [] }), "*": [{ hang: true }] },
    server.address,
  );
  await worker();
  const run = covey(scratch(), "run", "go");
  await expect.poll(() => model.requests.some(({ agent }) => agent === "/root/far")).toBe(true);
  await server[Symbol.asyncDispose]();
  expect((await run.ended).stderr).toMatch(/Can't use the Temporal server[\s\S]*covey resume/);
});

test("fifty agents finish while a worker is killed, the server restarts, and the client is killed", LONG, async () => {
  const STEPS = 5;
  await using server = await startTemporal({ onDisk: true });
  const pages = createServer((_request, response) => response.end("a page")).listen(0, "127.0.0.1");
  onTestFinished(() => void pages.close());
  await once(pages, "listening");
  const fetching = [call("web_fetch", { url: `http://127.0.0.1:${pages.address().port}/` })];
  const names = Array.from({ length: 50 }, (_, index) => `a${index}`);
  const { model, covey, worker } = await stage(
    {
      "/root": [
        names.map((name) => spawn(name, { isolation: "remote", tools: ["web_fetch"] })),
        [call("wait_agent", { targets: names })],
        ({ text }) => text,
      ],
      "*": ({ agent, step }) => ({ delayMs: 300, ...(step < STEPS ? { calls: fetching } : { text: `<${agent}>` }) }),
    },
    server.address,
  );
  const workers = await Promise.all([1, 2, 3].map(() => worker("--max-running", "4")));
  const places = scratch();
  const after = (requests) => expect.poll(() => model.requests.length, { timeout: 90_000 }).toBeGreaterThan(requests);

  const first = covey(places, "run", "go");
  await after(50);
  await workers[0].kill();
  await after(100);
  await server.restart();
  await after(160);
  await first.kill();
  await after(model.requests.length + 20);
  const { code, stdout, stderr } = await covey(places, "resume", "last").ended;

  expect(code, stderr).toBe(0);
  expect(names.map((name) => count(stdout, `</root/${name}>`))).toEqual(names.map(() => 1));
  using stored = readSession("last", places);
  for (const path of names.map((name) => `/root/${name}`)) {
    const events = [...stored.journal.eventsOf(path)];
    const counts = ["replied", "agent_result"].map((type) => events.filter((event) => event.type === type).length);
    expect(counts).toEqual([STEPS + 1, 1]);
    expect(events.filter(({ type, failed }) => type === "tool_finished" && !failed)).toHaveLength(STEPS);
    // Only a request that was cut off is made again, and each of those is on record.
    const steps = model.requests.filter(({ agent }) => agent === path).map(({ step }) => step);
    expect(steps).toEqual(steps.toSorted());
    expect(steps.length).toBeLessThanOrEqual(STEPS + 1 + events.filter(({ type }) => type === "request_ended").length);
  }
});
