import { expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { latch, spawn, start } from "../kit.ts";
import { flow } from "../workflow/kit.ts";

/** Has the user `act` on a child in its first request, and gives what its parent then hears. */
async function heardAfter(act) {
  const held = latch();
  const started = await start({
    "/root": [[spawn("a")], [call("wait_agent")], "ok"],
    "*": [() => held.pass("Did the job."), "Did that too."],
  });
  const running = started.session.run("go");
  await held.reached;
  await act(started.session.agent("/root/a"));
  held.open();
  await running;
  return { ...started, heard: started.lastOf("/root").last };
}

test.each(["send", "followUp"])("a child's result tells its parent what the user said with %s", async (method) => {
  const { heard } = await heardAfter((child) => child[method]('Use "tabs"\ninstead.'));
  expect(heard).toContain('steered_by_user="Use &#34;tabs&#34; instead."');
});

test.each(["interrupt", "stop"])("a child's result tells its parent of the user's %s", async (method) => {
  const { heard } = await heardAfter((child) => child[method]());
  expect(heard).toContain('ended_by_user="true"');
});

test("a result says nothing of a user who kept out of it", async () => {
  const { heard } = await heardAfter(() => {});
  expect(heard).not.toContain("user");
});

test("a result that the user asked an idle child for has that request, and no earlier one", async () => {
  const { session, lastOf } = await heardAfter((child) => child.send("First."));
  await session.agent("/root/a").followUp("Second.");
  await session.run();
  expect(lastOf("/root").last).toContain('steered_by_user="Second."');
});

test("the job that the host gives its own child is no steering", async () => {
  const { session } = await start(() => "ok");
  const { text, steering } = await session.spawn({ message: "go" }).wait();
  expect([text, steering]).toEqual(["ok", undefined]);
});

test("a workflow node's result says what the user told its agent", async () => {
  const held = latch();
  const { session, run } = await flow({ nodes: { a: { prompt: "Go" } } }, () => held.pass("ok"));
  const running = run();
  await held.reached;
  await session.agent("/root/a").send("Skip the tests.");
  held.open();
  expect((await running).nodes.a.text).toContain("The user told /root/a: Skip the tests.");
});
