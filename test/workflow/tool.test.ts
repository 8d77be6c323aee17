import { expect, test } from "vitest";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { count, latch, next, scratch, start } from "../kit.ts";
import { asked, crashed, echo, flow } from "./kit.ts";

const CHAIN = "nodes:\n  a: {prompt: first}\n  b: {needs: a, prompt: second}";
const GUIDED = `mode: guided\n${CHAIN}`;

const runWorkflow = (workflow) => [call("run_workflow", { workflow })];
const idIn = ({ text }) => /task (w\w{8})/.exec(text)[1];
const node = (name, more) => (request) => [
  call("spawn_agent", { workflow_id: idIn(request), node: name, message: `Go ${name}`, ...more }),
];
const waitForIt = (request) => [call("wait_agent", { targets: [idIn(request)] })];

/** What the root is told when it asks for a workflow. */
async function answerTo(workflow, options) {
  const { session, requestsOf } = await start({ "/root": [runWorkflow(workflow), "over"], "*": echo }, options);
  await session.run("go");
  return requestsOf("/root")[1].last;
}

test("a model gets one notification, with the results of the last nodes", async () => {
  const { session, lastOf } = await start(
    { "/root": [runWorkflow(CHAIN), waitForIt, "over"], "*": echo },
    { coordinator: true },
  );
  expect((await session.run("go")).text).toBe("over");
  const { text, tools, system } = lastOf("/root");
  expect(count(text, "<task-notification")).toBe(1);
  expect(text).toContain("2 completed.\n\n## b\ndid second");
  expect([...session.state.tasks.values()]).toMatchObject([{ kind: "local_workflow", status: "completed" }]);
  expect(session.state.run.agents).toBe(2);
  expect(system).toContain("No two agents may edit one file");
  expect(tools).toContain("run_workflow");
});

test("the tool is small, and the example in its description is valid", async () => {
  const { session } = await start(echo);
  await session.run("go");
  const { body } = await Array.fromAsync(session.events()).then((all) =>
    all.find(({ type }) => type === "prompt_stored"),
  );
  const tool = body.tools.find(({ name }) => name === "run_workflow");
  expect(Buffer.byteLength(JSON.stringify(tool))).toBeLessThan(900);
  const example = tool.description.split("\n").slice(1, -1).join("\n");
  expect(await answerTo(example, { tools: codingTools() })).toContain("Started the workflow");
});

test("a model's workflow has no more authority than the model", async () => {
  const tools = codingTools();
  const places = () => scratch({ "secret.yaml": CHAIN, "open.yaml": CHAIN });
  expect(await answerTo("open.yaml", { places: places() })).toContain("Started the workflow open");
  expect(await answerTo("secret.yaml", { places: places(), deny: ["read(secret.yaml)"] })).not.toContain("Started");
  expect(await answerTo(`${places().cwd}/open.yaml`)).not.toContain("Started");
  expect(await answerTo("nodes: {a: {run: ls}}", { tools, coordinator: true })).toContain("You have no shell");
  expect(await answerTo(CHAIN, { maxAgents: 1 })).toContain("--max-agents");
  expect(await answerTo(GUIDED)).toContain("--coordinator");
});

test("elements count against --max-agents for a model, and not for the user", async () => {
  const file = "nodes: {a: {for_each: [1, 2, 3], prompt: x}}";
  const script = { "/root": [runWorkflow(file), waitForIt, ({ text }) => text], "*": echo };
  const { session } = await start(script, { maxAgents: 2, places: scratch({ "f.yaml": file }) });
  expect((await session.run("go")).text).toContain("--max-agents");
  expect((await session.runWorkflow("f.yaml")).counts.completed).toBe(3);
});

test("task_stop ends a workflow's agents", async () => {
  const begun = latch();
  const stop = async (request) => (await begun.reached) ?? [call("task_stop", { task_id: idIn(request) })];
  const script = { "/root": [runWorkflow(CHAIN), stop, "over"], "*": () => begun.pass("late") };
  const { session } = await start(script);
  await session.run("go");
  begun.open();
  expect(session.agents().map(({ status }) => status)).toEqual(["completed", "shutdown"]);
});

test("a coordinator starts nodes, is refused a blocked one, and adds its own", async () => {
  const foreground = { run_in_background: false };
  const root = [
    runWorkflow(GUIDED),
    node("b"),
    node("a", { agent_type: "nobody" }),
    node("a", foreground),
    node("a"),
    node("extra", { needs: ["a"], ...foreground }),
    node("b", foreground),
    "over",
  ];
  const { session, requestsOf, lastOf, model } = await start({ "/root": root, "*": echo }, { coordinator: true });
  await session.run("go");
  const heard = requestsOf("/root").map(({ last }) => last);
  expect(heard[1]).toMatch(/Ready to start in workflow w\w+: a\./);
  expect(heard[2]).toContain("b is blocked by a.");
  expect(heard[4]).toContain('<task-notification from="a" status="completed" workflow="workflow">\ndid first\n\nGo a');
  expect(heard[5]).toContain("a has ended");
  expect(asked(model).filter(Boolean)).toEqual(["a", "extra", "b"]);
  expect(lastOf("/root/extra").text).toContain("did first");
  expect(lastOf("/root").text).toContain("3 completed.");
});

test("a coordinator's new node is named by the rules of a file", async () => {
  const root = [runWorkflow(GUIDED), node("inputs", { needs: [] }), "over", "over", "over"];
  const { session, requestsOf } = await start({ "/root": root, "*": echo }, { coordinator: true });
  await session.run("go");
  expect(requestsOf("/root")[2].last).toContain("is not a number, inputs or item");
});

test.each([
  ["ends its turn", "I am done"],
  ["waits for it", waitForIt],
  ["waits for anything", [call("wait_agent", {})]],
])("a guided workflow doesn't hang if its coordinator only %s", async (_, move) => {
  const script = (request) => {
    if (request.step === 0) return runWorkflow(GUIDED);
    return request.text.includes("2 skipped") ? "over" : typeof move === "function" ? move(request) : move;
  };
  const { session, lastOf } = await start(script, { coordinator: true });
  await session.run("go");
  expect(count(lastOf("/root").text, "Nothing runs.")).toBe(1);
  expect(lastOf("/root").text).toContain("The coordinator did not start it.");
});

test("a guided workflow goes on after a crash, with the node that was added", async () => {
  const foreground = { run_in_background: false };
  const root = [
    runWorkflow(GUIDED),
    node("extra", { needs: [], ...foreground }),
    node("a", foreground),
    node("b", foreground),
    "over",
  ];
  const first = await start({ "/root": root, "*": [{ hang: true }] }, { coordinator: true });
  first.session.run("go").catch(() => {});
  await next(first.session, ({ type, agent }) => type === "requested" && agent === "/root/extra");

  const { session, lastOf, model } = await start(
    { "/root": root, "*": echo },
    { places: crashed(first.places), resume: "last" },
  );
  await session.run();
  expect(asked(model).filter(Boolean)).toEqual(["extra", "a", "b"]);
  expect(count(lastOf("/root").text, 'from="extra"')).toBe(1);
  expect(lastOf("/root").text).toContain("3 completed.");
});

test("task_output lists the nodes that have ended", async () => {
  const read = (request) => [call("task_output", { task_id: idIn(request) })];
  const { session, lastOf } = await start({ "/root": [runWorkflow(CHAIN), waitForIt, read, "over"], "*": echo });
  await session.run("go");
  expect(lastOf("/root").last).toContain("a: completed. did first\nb: completed. did second");
});

test.each([[{ nodes: { a: { prompt: "x" } } }], [`\`\`\`yaml\n${CHAIN}\n\`\`\``]])(
  "a workflow may come as an object or in a code fence",
  async (workflow) => {
    const { session, requestsOf } = await start({ "/root": [runWorkflow(workflow), "over"], "*": echo });
    await session.run("go");
    expect(requestsOf("/root")[1].last).toContain("Started the workflow");
    expect(session.tasks.list().find(({ kind }) => kind === "local_workflow").status).toBe("completed");
  },
);

test("a coordinator can wait for, list and stop the guided workflow that the host gave it", async () => {
  const id = ({ text }) => /\((w\w{8})\)/.exec(text)[1];
  const root = [
    (request) => [call("spawn_agent", { message: "go", workflow_id: id(request), node: "a" })],
    [call("wait_agent", { targets: ["a"] }), call("list_agents")],
    (request) => [call("task_stop", { task_id: id(request) })],
    "over",
  ];
  const { run, lastOf } = await flow(GUIDED, { "/root": root, "*": echo }, { coordinator: true });
  expect(await run()).toMatchObject({ stop_reason: "stopped", counts: { completed: 1 } });
  const results = lastOf("/root").messages.flatMap(({ results }) => results);
  expect(results.filter(({ failed }) => failed)).toEqual([]);
  expect(results.find(({ name }) => name === "list_agents").text).toContain("/root/a");
});
