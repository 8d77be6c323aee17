import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { workflow } from "../../src/index.ts";
import { latch, next, scratch, start, writeFiles } from "../kit.ts";
import { asked, BROKEN, crashed, echo, flow, statuses } from "./kit.ts";

const reopen = (places, script = echo, more = {}) => flow(undefined, script, { places, resume: "last", ...more });

test("a resumed workflow runs only its failed and unfinished nodes", async () => {
  const nodes = { each: { for_each: ["a", "b", "c"], prompt: "{{item}}" }, end: { needs: "each", prompt: "end" } };
  const first = await flow({ nodes }, ({ task }) => (task === "b" ? BROKEN : `first ${task}`));
  await first.run();
  await first.session.close();

  const { session, model, lastOf } = await reopen(first.places);
  expect(await session.run()).toMatchObject({ status: "completed", text: expect.stringContaining("4 completed.") });
  expect(model.requests.map(({ task }) => task)).toEqual(["b", "end"]);
  expect(lastOf("/root/end").text).toContain("first c");
  expect((await session.run()).text).toContain("4 completed.");
  expect(model.requests).toHaveLength(2);
});

test("after an edit, only changed nodes and their dependants run again, and a stale agent is stopped", async () => {
  const nodes = {
    same: { prompt: "same" },
    edited: { prompt: "old" },
    after: { needs: "edited", prompt: "after" },
    stale: { needs: "after", prompt: "hang" },
    busy: { prompt: "hang" },
  };
  const first = await flow({ nodes }, ({ task }) => (task === "hang" ? { hang: true } : "ok"));
  first.run().catch(() => {});
  await next(first.session, ({ type, agent }) => type === "requested" && agent === "/root/stale");
  await first.session.close({ suspend: true });

  const { session, model, write } = await reopen(first.places);
  write("nodes: { a: { needs: b } }");
  await expect(session.run()).rejects.toThrow(/flow.yaml:1: a: /);
  write({ nodes: { ...nodes, same: { prompt: "same", retries: 2 }, edited: { prompt: "new" } } });
  expect((await session.run()).status).toBe("completed");
  expect(asked(model).sort()).toEqual(["after_2", "busy", "edited_2", "stale_2"]);
  expect(session.agent("stale").status).toBe("shutdown");
});

test("a command that was cut off waits for the user's word, unless it is idempotent", async () => {
  const command = (name) => `echo ${name} >> log; [ -e go ] || sleep 30`;
  const nodes = {
    ...{
      safe: { run: command("safe"), idempotent: true },
      pay: { run: command("pay") },
      mail: { run: command("mail") },
    },
    ...{
      end: { needs: ["pay", "mail"], prompt: "x" },
      ready: { run: "until [ $(cat log | wc -l) = 3 ]; do sleep 0.02; done 2>&-" },
    },
  };
  const first = await flow({ nodes });
  first.run().catch(() => {});
  await next(first.session, ({ type }) => type === "node_ended");
  const places = crashed(first.places);
  await first.session.close();
  const { session } = await reopen(places);
  writeFiles(places.cwd, { go: "" });

  const log = () => readFileSync(join(places.cwd, "log"), "utf8").trim().split("\n").slice(3);
  for (const _ of [1, 2]) {
    const result = await session.run();
    expect(statuses(result)).toMatchObject({ safe: "completed", pay: "unknown", mail: "unknown", end: "skipped" });
    expect(result.status).toBe("errored");
  }
  expect(() => session.markNode("pai", "done")).toThrow("Did you mean pay?");
  session.markNode("pay", "done");
  session.markNode("mail", "rerun");
  expect((await session.run()).status).toBe("completed");
  expect(log()).toEqual(["safe", "mail"]);
});

test("stopping a workflow stops its agents, and a resume replaces them", async () => {
  const { run, session } = await flow({ nodes: { a: { prompt: "a" } } }, { "/root/a": [{ hang: true }], "*": echo });
  const running = run();
  await next(session, ({ type }) => type === "requested");
  await session.stop();
  expect((await running).status).toBe("shutdown");
  expect((await session.run()).text).toContain("1 completed");
});

test("the run's budget suspends a workflow, and its agents go on under a higher one", async () => {
  const nodes = { a: { prompt: "a", token_budget: 99_000 }, b: { needs: "a", prompt: "b", token_budget: 99_000 } };
  const first = await flow({ nodes }, () => ({ text: "ok", usage: { input_tokens: 20_000 } }), { budget: 20_100 });
  expect((await first.run()).suspended.reason).toBe("budget");
  await first.session.close();
  const { session, model } = await reopen(first.places, echo, { budget: 1_000_000 });
  expect((await session.run()).status).toBe("completed");
  expect(asked(model)).toEqual(["b"]);
});

test("a workflow with functions goes on only from its program", async () => {
  const held = latch();
  const build = (run) => workflow("code").call("a", { run });
  const first = await start(echo);
  first.session.runWorkflow(build(held.pass)).catch(() => {});
  await held.reached;
  await new Promise(setImmediate);
  const { session } = await reopen(crashed(first.places));
  await expect(session.run()).rejects.toThrow("only its program");
  expect(
    (
      await session.runWorkflow(
        build(() => 1),
        { resume: true },
      )
    ).outputs,
  ).toEqual({ a: 1 });
});

test("a function runs again on the user's word, or with other inputs", async () => {
  const { session } = await start(echo);
  const seen = [];
  const built = workflow("code", { inputs: { n: 1 } }).call("a", { run: ({ inputs }) => seen.push(inputs.n) });
  await session.runWorkflow(built);
  await session.runWorkflow(built, { resume: true });
  session.markNode("a", "rerun");
  await session.run();
  await session.runWorkflow(built, { resume: true, inputs: { n: 2 } });
  expect(seen).toEqual([1, 1, 2]);
});

test("the journal has a function's start, and the end of its needs, before it runs", async () => {
  const { session } = await start(echo);
  const heard = [];
  session.subscribe(({ type, node }) => node && heard.push(`${type} ${node}`));
  const run = () => heard.splice(0);
  const { outputs } = await session.runWorkflow(
    workflow("line")
      .call("a", { run })
      .call("b", { needs: ["a"], run }),
  );
  expect(outputs).toEqual({ a: ["node_started a"], b: ["node_ended a", "node_started b"] });
});

const randomNode = fc.record({
  needs: fc.array(fc.nat(), { maxLength: 3 }),
  isAgent: fc.boolean(),
  failsOnce: fc.nat(4).map((n) => n === 0),
});

test("on random graphs with failures and a crash, no node starts early or runs twice", {
  timeout: 60_000,
}, async () => {
  const property = fc.asyncProperty(
    fc.array(randomNode, { minLength: 1, maxLength: 14, size: "max" }),
    fc.nat(40),
    fc.integer({ min: 1, max: 5 }),
    async (nodes, crashAt, maxRunning) => {
      const needsOf = (index) => (index ? nodes[index].needs.map((need) => need % index) : []);
      const faults = [];
      /** `world` has the effects of nodes, which outlive a crash. */
      const open = async (world, options) => {
        const act = (index) => {
          if (!needsOf(index).every((need) => world.done.has(need))) faults.push(`${index} started early`);
          if (world.done.has(index) && !nodes[index].isAgent) faults.push(`${index} ran twice`);
          if (nodes[index].failsOnce && !world.failed.has(index)) return !world.failed.add(index);
          return world.done.add(index);
        };
        let built = workflow("random");
        for (const [index, { isAgent }] of nodes.entries()) {
          const needs = needsOf(index).map((need) => `n${need}`);
          const run = () => (act(index) ? index : Promise.reject(new Error("failed")));
          built = isAgent
            ? built.agent(`n${index}`, { needs, prompt: `${index}` })
            : built.call(`n${index}`, { needs, run });
        }
        const { session } = await start(({ task }) => (act(Number(task)) ? "ok" : BROKEN), {
          maxRunning,
          discover: false,
          ...options,
        });
        return { session, run: () => session.runWorkflow(built, { resume: true }) };
      };

      const places = scratch();
      let world = { done: new Set(), failed: new Set() };
      const first = await open(world, { places });
      let after: object | undefined;
      let events = 0;
      const crash = () => {
        after ??= crashed(places);
        world = structuredClone(world);
      };
      first.session.subscribe(({ type }) => type !== "delta" && events++ === crashAt && crash());
      await first.run();
      if (!after) crash();
      await first.session.close();

      const { session, run } = await open(world, { places: after, resume: "last" });
      for (let result = await run(), rounds = 0; result.status !== "completed"; result = await run()) {
        expect(rounds++).toBeLessThan(nodes.length + 1);
        for (const [name, { status }] of Object.entries(result.nodes)) {
          if (status === "unknown") session.markNode(name, world.done.has(Number(name.slice(1))) ? "done" : "rerun");
        }
      }
      const successes = session.agents().filter(({ status }) => status === "completed");
      expect(successes).toHaveLength(nodes.filter(({ isAgent }) => isAgent).length);
      expect([faults, world.done.size]).toEqual([[], nodes.length]);
      await session.close();
    },
  );
  await fc.assert(property, { seed: 6, numRuns: 25 });
});

test("a workflow with functions keeps its inputs when a later process resumes it", async () => {
  const shipped = [];
  const release = (isBroken) =>
    workflow("release", { inputs: { to: "staging" } })
      .call("ship", { run: ({ inputs }) => shipped.push(inputs.to) })
      .call("tell", {
        needs: ["ship"],
        run: ({ inputs }) => (isBroken ? Promise.reject(new Error("Down")) : inputs.to),
      });
  const first = await flow();
  await first.session.runWorkflow(release(true), { inputs: { to: "live" } });
  await first.session.close();
  const { session } = await flow(undefined, echo, { places: first.places, resume: "last" });
  const { outputs } = await session.runWorkflow(release(false), { resume: true });
  expect([shipped, outputs.tell]).toEqual([["live"], "live"]);
});
