import { expect, onTestFinished, test } from "vitest";
import { codingTools, openSession } from "../../src/index.ts";
import { byAgent, call, startModelServer } from "../../src/testing/index.ts";
import { scratch, spawn } from "../kit.ts";

/** Runs a session, and gives the first request of each agent as the provider got it. */
async function requestsIn({ moves = { "*": ["ok"] }, places = scratch(), ...options }, work = (s) => s.run("go")) {
  const server = await startModelServer(byAgent(moves));
  onTestFinished(() => server[Symbol.asyncDispose]());
  const model = { model: "compatible/m", baseUrl: server.url };
  await using session = await openSession({ ...places, ...model, tools: codingTools(), ...options });
  await work(session);
  return (path = "/root") => {
    const { body, system, text } = server.requests.find(({ agent }) => agent === path);
    const tools = Object.fromEntries(JSON.parse(body).tools.map((each) => [each.function.name, each.function]));
    return { body, system, text, tools };
  };
}

const withChild = (more) => ({ "/root": [[spawn("a", { run_in_background: false, ...more })], "ok"], "*": ["ok"] });

test("in an empty workspace the first request of the root is under 12,000 bytes, and an explorer's under 5,000", async () => {
  const of = await requestsIn({ moves: withChild({ agent_type: "explorer" }) });
  expect(Buffer.byteLength(of().body)).toBeLessThan(12_000);
  expect(Buffer.byteLength(of("/root/a").body)).toBeLessThan(5000);
});

test.each([
  ["read-only", "read-only sandbox", false],
  ["ask", "wait for approval", true],
  ["workspace", "only writes to the workspace last", true],
  ["full", "no sandbox", false],
])("in %s mode bash says: %s", async (permissions, words, canEscalate) => {
  const { bash } = (await requestsIn({ permissions }))().tools;
  expect(bash.description).toContain(words);
  expect("escalate" in bash.parameters.properties).toBe(canEscalate);
});

test.each([
  ["its role", { moves: withChild({ agent_type: "reviewer" }) }],
  ["its session", { moves: withChild(), permissions: "read-only" }],
])("a child that is read-only by %s is told so", async (_, options) => {
  const { tools, system } = (await requestsIn(options))("/root/a");
  expect(tools.bash.description).toContain("read-only");
  expect(system).toContain("You are read-only");
  expect(system).not.toContain("before you change it");
});

test("a read-only agent's child is told that it is read-only too", async () => {
  const moves = { "/root/a": [[spawn("b")], "ok"], "*": ["ok"] };
  const of = await requestsIn({ moves }, (s) => s.spawn({ name: "a", message: "go", permissions: "read-only" }).wait());
  expect(of("/root/a/b").tools.bash.description).toContain("read-only");
});

test.each(["write", "edit", "merge_agent"])("%s tells a read-only agent that it is refused", async (name) => {
  const { tools } = (await requestsIn({ permissions: "read-only" }))();
  expect(tools[name].description).toContain("Refused");
});

test("a read-only fork keeps its parent's prompt, and is told in a message", async () => {
  const of = await requestsIn({}, async (session) => {
    await session.run("go");
    await session.spawn({ name: "a", message: "go", forkTurns: "all", permissions: "read-only" }).wait();
  });
  expect(of("/root/a").tools).toEqual(of().tools);
  expect(of("/root/a").text).toContain("You are read-only");
});

test("with delivery on-wait, nothing in the prompt promises a notification", async () => {
  const { body } = (await requestsIn({ delivery: "on-wait" }))();
  expect(body).not.toMatch(/notified|wake you/);
  expect(body).toContain("No notification comes: get its outcome with wait_agent.");
});

test("with delivery on-wait, an agent is pointed to no tool that it lacks", async () => {
  const of = await requestsIn({ delivery: "on-wait", moves: withChild({ agent_type: "reviewer" }) });
  expect(of("/root/a").body).not.toMatch(/wait_agent|task_output/);
});

test.each(["/root", "/root/a"])(
  "after a resume with other settings, the prompt of %s is true to them",
  async (path) => {
    const places = scratch();
    await requestsIn({ places, moves: withChild(), permissions: "read-only" });
    const followUp = call("followup_task", { target: "a", message: "more" });
    const moves = { "/root": ["", "", [followUp, call("wait_agent")], "ok"], "*": ["ok"] };
    const of = await requestsIn({ places, moves, resume: "last", permissions: "full", delivery: "on-wait" });
    expect(of(path).body).not.toMatch(/You are read-only|notified/);
    expect(of(path).tools.bash.description).toContain("no sandbox");
  },
);
