import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as z from "zod";
import { fanOutFanIn, pipeline, scatterGather, workflow } from "../../src/index.ts";
import { manualClock } from "../../src/testing/index.ts";
import { count, latch, next, start } from "../kit.ts";
import { asked, BROKEN, echo, flow, statuses } from "./kit.ts";

const FILES = { type: "object", properties: { files: { type: "array" } } };

test("outputs feed for_each, prompts and notifications, and the root is never asked", async () => {
  const nodes = {
    scan: { prompt: "List {{inputs.dir}}", output_schema: FILES },
    port: { needs: ["scan"], for_each: "scan.files", prompt: "Port {{item}}" },
    report: { needs: ["port"], prompt: "Sum up {{scan.files.length}}" },
  };
  const script = { "/root/scan": ['{"files":["a.js","b.js"]}'], "*": echo };
  const { run, model, lastOf } = await flow({ inputs: { dir: "src" }, nodes }, script);
  const result = await run({ inputs: { dir: "lib" } });

  expect(asked(model)).toEqual(["scan", "port_0", "port_1", "report"]);
  expect(lastOf("/root/scan").task).toBe("List lib");
  expect(lastOf("/root/report").text).toContain(
    '<task-notification from="port[1]" status="completed" workflow="flow" item="b.js">\ndid Port b.js',
  );
  expect(result.outputs.port).toEqual(["did Port a.js", "did Port b.js"]);
  expect(result).toMatchObject({ status: "completed", text: "Workflow flow: 4 completed.\n\n## report\ndid Sum up 2" });
});

test("a node starts once its own needs are met, while another branch is still at work", async () => {
  const slow = latch();
  const nodes = { slow: { prompt: "s" }, a: { prompt: "a" }, b: { needs: "a", prompt: "b" } };
  const { run, session } = await flow({ nodes }, { "/root/slow": () => slow.pass("done"), "*": echo });
  const running = run();
  await next(session, ({ type, node }) => type === "node_ended" && node === "b");
  slow.open();
  expect((await running).counts.completed).toBe(3);
});

test("with one slot the longest remaining path goes first", async () => {
  const nodes = {
    x: { prompt: "x" },
    a: { prompt: "a" },
    b: { needs: "a", prompt: "b" },
    c: { needs: "b", prompt: "c" },
  };
  const { run, model } = await flow({ nodes }, echo, { maxRunning: 1 });
  await run();
  expect(asked(model)).toEqual(["a", "b", "x", "c"]);
});

test("the summary counts 286 failures among 299 nodes, and their dependant is skipped", async () => {
  const nodes = {
    each: { for_each: [...Array(299).keys()], prompt: "{{item}}" },
    after: { needs: "each", prompt: "x" },
  };
  const { run } = await flow({ nodes }, ({ task }) => (Number(task) < 13 ? "fine" : BROKEN));
  const result = await run();
  expect(result).toMatchObject({ status: "errored", error: "Workflow flow: 13 completed, 286 failed, 1 skipped." });
});

test("a partial node skips its dependants and spares other branches", async () => {
  const nodes = {
    a: { prompt: "a" },
    b: { needs: "a", prompt: "b" },
    c: { needs: "b", prompt: "c" },
    d: { prompt: "d" },
  };
  const { run } = await flow({ nodes }, { "/root/a": Array(4).fill({ text: "half", finish: "length" }), "*": echo });
  const result = await run();
  expect(statuses(result)).toEqual({ a: "partial", b: "skipped", c: "skipped", d: "completed" });
  expect(result.text).toContain("half");
  expect(result.text).toContain("did d");
});

test("fail_fast stops what runs and skips what waits", async () => {
  const nodes = { bad: { prompt: "x" }, busy: { prompt: "x" }, queued: { prompt: "x" } };
  const script = { "/root/bad": [BROKEN], "*": [{ hang: true }] };
  const { run, session } = await flow({ fail_fast: true, nodes }, script, { maxRunning: 2 });
  expect(statuses(await run())).toEqual({ bad: "failed", busy: "stopped", queued: "skipped" });
  expect(session.agent("busy").status).toBe("shutdown");
});

test("when picks a branch, and a join runs unless all its needs were skipped", async () => {
  const nodes = {
    test: { run: `echo '{"failed":2,"kind":"unit"}'`, output_schema: { type: "object" } },
    fix: { when: "test.failed > 0", prompt: "x" },
    ship: { when: "not test.failed", prompt: "x" },
    unit: { when: '{{test.kind}} == "unit"', prompt: "x" },
    announce: { needs: "ship", prompt: "x" },
    join: { needs: ["fix", "ship"], prompt: "[{{ship}}]" },
  };
  const result = await (await flow({ nodes })).run();
  expect(statuses(result)).toMatchObject({ fix: "completed", ship: "skipped", unit: "completed", announce: "skipped" });
  expect(result).toMatchObject({ status: "completed", outputs: { join: "did []" } });
});

test("a retry after a timeout is a new agent that hears of the failure", async () => {
  const clock = manualClock();
  const reached = latch();
  const script = { "/root/a": () => reached.pass({ hang: true }), "*": echo };
  const { run, lastOf } = await flow({ nodes: { a: { prompt: "a", timeout: "1m", retries: 1 } } }, script, { clock });
  const running = run();
  await reached.reached;
  reached.open();
  await clock.advance(60_000);
  expect((await running).status).toBe("completed");
  expect(lastOf("/root/a_2").text).toContain("Timed out after 60 s.");
});

test("budgets of a node and of the workflow are ceilings", async () => {
  const nodes = {
    tiny: { prompt: "x", token_budget: 10, retries: 3 },
    a: { prompt: "x" },
    b: { needs: "a", prompt: "x" },
  };
  const { run, session } = await flow({ token_budget: 20_000, nodes }, () => ({
    text: "ok",
    usage: { input_tokens: 19_900 },
  }));
  expect(statuses(await run())).toEqual({ tiny: "partial", a: "completed", b: "partial" });
  expect(session.agents()).toHaveLength(4);
});

test("values reach commands and checks as whole words that the shell never parses", async () => {
  const value = `a  b'"; touch bad $(touch bad) * {{inputs.v}}`;
  const run = `# don't\nprintf '%s\\n' {{inputs.v}} "<{{inputs.v}}>" '<{{inputs.v}}>' '\\{{kept}}'\ncat <<END\n{{inputs.v}}\nEND`;
  const nodes = { say: { run }, agent: { prompt: "x", check: "printf %s {{inputs.v}} > seen" } };
  const started = await flow({ inputs: { v: value }, nodes });
  const { outputs } = await started.run();
  expect(outputs.say.split("\n")).toEqual([value, `<${value}>`, `<${value}>`, "{{kept}}", value]);
  expect(readFileSync(join(started.places.cwd, "seen"), "utf8")).toBe(value);
});

test("a command's whole output is its value, and each line an element", async () => {
  const nodes = { list: { run: "seq 1 9000" }, part: { for_each: "list", shards: 2, prompt: "Take {{item.0}}" } };
  const { run, lastOf } = await flow({ nodes: { ...nodes, part: { ...nodes.part, needs: "list" } } });
  expect((await run()).outputs.part).toEqual(["did Take 1", "did Take 4501"]);
  expect(lastOf("/root/part_0").text).not.toContain("8999");
});

test("commands obey the session's permissions, and a failing one fails its node", async () => {
  const nodes = { denied: { run: "rm -f x" }, bad: { run: "echo oops; exit 3" } };
  const result = await (await flow({ nodes }, echo, { deny: ["bash(rm*)"] })).run();
  expect(statuses(result)).toEqual({ denied: "failed", bad: "failed" });
  expect(result.nodes.bad.text).toBe("oops\n[Exit code 3.]");
});

test("the builder passes typed outputs between agents, functions and commands", async () => {
  const { session } = await start({ "/root/scan": ['{"files":["a","bc"]}'], "*": echo });
  let attempts = 0;
  const built = workflow("typed", { inputs: { factor: 10 } })
    .agent("scan", { prompt: "List", output_schema: z.object({ files: z.array(z.string()) }) })
    .call("size", {
      needs: ["scan"],
      for_each: ({ needs }) => needs.scan.files,
      run: ({ item, inputs }) => item.length * inputs.factor,
    })
    .shell("say", { needs: ["size"], run: "echo {{size}}" })
    .call("flaky", { retries: 1, run: async () => (attempts++ ? "second" : Promise.reject(new Error("first"))) })
    .call("lossy", { run: () => ({ seen: new Set([1]) }) });
  const { outputs, nodes } = await session.runWorkflow(built);
  expect(outputs).toEqual({ scan: { files: ["a", "bc"] }, size: [10, 20], say: "[10,20]", flaky: "second" });
  expect(nodes.lossy).toEqual({ status: "failed", text: expect.stringContaining("has a Set") });
});

test("each pattern builds its graph", async () => {
  const { session, lastOf } = await start(echo);
  const notifications = (name) => count(lastOf(`/root/${name}`).text, "<task-notification");
  await session.runWorkflow(fanOutFanIn({ x: "x", y: "y", z: "z" }, "combine"));
  await session.runWorkflow(pipeline({ a: "a", b: "b", c: "c" }));
  const { outputs } = await session.runWorkflow(
    scatterGather({ items: [1, 2, 3], shards: 2, scatter: "{{item}}", gather: "g" }),
  );
  expect(["y", "combine", "a", "c", "gather"].map(notifications)).toEqual([0, 3, 0, 1, 2]);
  expect(lastOf("/root/c").text).toContain("did b");
  expect(outputs.scatter).toEqual(["did [1,2]", "did [3]"]);
});

test("a node that is added to a pattern leaves its graph as it is", async () => {
  const { session, lastOf } = await start(echo);
  const saved = fanOutFanIn({ x: "x", y: "y" }, "combine").call("save", {
    needs: ["combine"],
    run: ({ needs }) => Object.keys(needs),
  });
  expect((await session.runWorkflow(saved)).outputs.save).toEqual(["combine"]);
  expect(count(lastOf("/root/combine").text, "<task-notification")).toBe(2);
});

test("a function's output is stored once", async () => {
  const { session } = await start(echo);
  const ended = next(session, ({ type }) => type === "node_ended");
  await session.runWorkflow(workflow("once").call("a", { run: () => ({ word: "unique" }) }));
  expect(count(JSON.stringify(await ended), "unique")).toBe(1);
});

test("an output that is too long to keep is never taken for an empty list", async () => {
  const nodes = { list: { run: "seq 1 700000" }, each: { for_each: "list", prompt: "x" } };
  const { nodes: ended } = await (await flow({ nodes })).run();
  expect(ended.each).toEqual({ status: "failed", text: expect.stringContaining("over 4 MiB") });
});

test("a command fails if any line of it or any part of a pipe does, and so does a check", async () => {
  const { run } = await flow({
    nodes: {
      lines: { run: "false\necho after" },
      pipe: { run: "false | cat" },
      checked: { prompt: "x", check: "false | tail" },
      head: { run: "yes | head -1" },
      allowed: { run: "false || true" },
    },
  });
  const result = await run();
  expect(statuses(result)).toEqual({
    lines: "failed",
    pipe: "failed",
    checked: "failed",
    head: "failed",
    allowed: "completed",
  });
  expect(result.nodes.head.text).toContain("left a pipe early");
  expect(result.nodes.checked.text).toContain("`false | tail`");
});

test("a value reaches a here-document as it is, and a quoted one is refused", async () => {
  const inputs = { x: "a  $(b)" };
  const command =
    "cat <<END | sed 's/$/!/'\nit's {{inputs.x}}, isn't it\nEND\ncat <<'RAW'\n$x's\nRAW\necho '{{inputs.x}}'";
  const { run, write } = await flow({ inputs, nodes: { a: { run: command } } });
  expect((await run()).outputs.a).toBe("it's a  $(b), isn't it!\n$x's\na  $(b)");
  write({ inputs, nodes: { a: { run: "cat <<'END'\n{{inputs.x}}\nEND" } } });
  await expect(run()).rejects.toThrow("Write <<END.");
});

test("a running workflow's task tells how far it is", async () => {
  const { session, run } = await flow(
    { nodes: { a: { prompt: "x" }, b: { needs: "a", prompt: "hang" } } },
    ({ task }) => (task === "hang" ? { hang: true } : "ok"),
  );
  const told = Promise.withResolvers();
  session.subscribe((event) => event.type === "task_progress" && told.resolve(event.activity));
  const running = run();
  expect(await told.promise).toBe("1 of 2 nodes ended");
  await session.stop();
  await running;
});

test("a warning on stderr is shown, and is no part of a command's value", async () => {
  const { run } = await flow({
    nodes: { list: { run: "echo careful >&2; echo a" }, each: { for_each: "list", run: "echo {{item}} >&2" } },
  });
  const { outputs, nodes } = await run();
  expect(outputs).toEqual({ list: "a", each: [""] });
  expect(nodes.list.text).toContain("careful");
});

test.each([
  ["nodes:\n  a: { run: ls }\n  b: { for_each: a., run: ls }", "a dot too many"],
  ["name:\u00a0x\nnodes:\n  a: { run: ls }", "no-break spaces"],
])("a slip that is hard to see is named before anything runs", async (text, cause) => {
  await expect((await flow(text)).run()).rejects.toThrow(cause);
});

test("a node is told that a for_each which it needs had no elements", async () => {
  const nodes = {
    scan: { prompt: "x", output_schema: FILES },
    count: { for_each: "scan.files", prompt: "Count {{item}}" },
    report: { needs: ["count"], prompt: "Sum up" },
  };
  const { run, lastOf } = await flow({ nodes }, { "/root/scan": ['{"files":[]}'], "*": echo });
  expect((await run()).outputs.count).toEqual([]);
  expect(lastOf("/root/report").text).toContain(
    'from="count" status="completed" workflow="flow">\nIts list was empty, so nothing ran.',
  );
});
