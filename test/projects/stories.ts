/** Sessions that one version begins and another finishes. A move in `held` is not answered until the second has it. */
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { call } from "../../src/testing/index.ts";

/** The same for both versions. Each effect adds a line to a log beside the workspace. */
export function optionsFor({ codingTools, defineTool }, places) {
  const logging = (name, more) =>
    defineTool({
      name,
      description: name,
      input: z.object({ line: z.string() }),
      run: ({ line }) => appendFileSync(join(places.cwd, "../log"), `${line}\n`) ?? `Logged ${line}.`,
      ...more,
    });
  const tools = [...codingTools(), logging("log"), logging("pay", { needsApproval: true })];
  return { ...places, tools, approve: () => {}, reasoningEffort: "low" };
}

const held = (move) => ({ held: move });
const log = (line) => ({ reasoning: `Time for ${line}.`, calls: [call("log", { line })] });
const spawn = (name, more) => call("spawn_agent", { task_name: name, message: `Job of ${name}`, ...more });
const waitFor = (target) => [call("wait_agent", { targets: [target] })];
const write = (path) => [call("write", { path, content: `${path}\n` })];
const update = (id, status) => [call("board_update", { id, status })];
const go = (session) => session.run("go");

/**
 * `stuck` are the agents that wait, for the model or for approval, when the first version ends. `asked` counts the
 * second's requests. By the end, `logged` is the whole log, and each agent in `heard` has each of its texts once.
 */
export const STORIES = {
  "a fork": {
    script: {
      "/root": [
        { reasoning: "Split it.", calls: ["a", "b"].map((name) => spawn(name, { fork_turns: "all" })) },
        waitFor("a"),
        held(waitFor("b")),
        [spawn("c", { fork_turns: "all" })],
        waitFor("c"),
        "All three are in.",
      ],
      "/root/a": [null, "FOUND A"],
      "/root/b": [null, log("b1"), held(log("b2")), "FOUND B"],
      "/root/c": () => "FOUND C",
    },
    begin: go,
    stuck: ["/root", "/root/b"],
    asked: { "/root": 4, "/root/b": 2, "/root/c": 1 },
    answer: /^All three are in/,
    logged: ["b1", "b2"],
    heard: { "/root": ["FOUND A", "FOUND B", "FOUND C"], "/root/c": ["FOUND A", "FOUND B"] },
  },

  "an unmerged worktree": {
    script: {
      "/root": [
        [spawn("done", { isolation: "worktree" })],
        waitFor("done"),
        [spawn("busy", { isolation: "worktree", merge: true, run_in_background: false })],
        [call("merge_agent", { target: "done" })],
        "Both are merged.",
      ],
      "/root/done": [write("one"), "WROTE ONE"],
      "/root/busy": [write("two"), log("busy"), held(write("three")), "WROTE THE REST"],
    },
    begin: go,
    stuck: ["/root/busy"],
    asked: { "/root": 2, "/root/busy": 2 },
    answer: /^Both are merged/,
    logged: ["busy"],
    heard: { "/root": ["WROTE ONE", "WROTE THE REST"] },
    added: ["one", "three", "two"],
  },

  "a workflow cut off in the middle": {
    options: { permissions: "full" },
    files: {
      "flow.yaml": `nodes:
  first: { run: "echo first >> ../log; echo FROM FIRST" }
  draft: { needs: first, for_each: [x, y], prompt: "{{item}}" }
  review: { needs: draft, prompt: Review. }
  last: { needs: review, run: "echo last >> ../log" }
  report: { needs: [first, draft, review, last], prompt: Report. }
`,
    },
    script: {
      "/root/review": [log("review1"), held(log("review2")), "REVIEWED"],
      "/root/report": ["REPORTED"],
      "*": ({ task }) => `DRAFT OF ${task}`,
    },
    begin: (session) => session.runWorkflow("flow.yaml"),
    stuck: ["/root/review"],
    asked: { "/root/review": 2, "/root/report": 1 },
    answer: /REPORTED/,
    logged: ["first", "review1", "review2", "last"],
    heard: { "/root/report": ["FROM FIRST", "DRAFT OF x", "DRAFT OF y", "REVIEWED"] },
  },

  "a team and its board": {
    options: { team: true },
    script: {
      "/root": ["The team is up."],
      "/root/a": [
        "Ready.",
        log("design"),
        update(1, "completed"),
        "Idle.",
        log("ship"),
        update(3, "completed"),
        "Idle.",
      ],
      "/root/b": ["Ready.", update(2, "in_progress"), log("build"), held(update(2, "completed")), "Idle."],
    },
    async begin(session) {
      await go(session);
      for (const name of ["a", "b"]) await session.spawn({ name, message: "Stand by.", teammate: true }).wait();
      session.team.createItem({ title: "design", owner: "a" });
      await session.run();
      await session.agent("a").send("UNREAD MAIL");
      session.team.createItem({ title: "build", owner: "b", blockedBy: [1] });
      session.team.createItem({ title: "ship", owner: "a", blockedBy: [2] });
    },
    stuck: ["/root/b"],
    asked: { "/root/a": 3, "/root/b": 2 },
    answer: /^$/,
    logged: ["design", "build", "ship"],
    heard: { "/root/a": ["UNREAD MAIL"] },
    board: ["completed", "completed", "completed"],
  },

  "an open approval": {
    script: {
      "/root": [[spawn("clerk", { run_in_background: false })], "It is paid."],
      "/root/clerk": [log("checked"), [call("pay", { line: "paid" })], "PAID IN FULL"],
    },
    begin: go,
    stuck: ["/root/clerk"],
    asked: { "/root": 1, "/root/clerk": 1 },
    answer: /^It is paid/,
    logged: ["checked", "paid"],
    heard: { "/root": ["PAID IN FULL"], "/root/clerk": ["Logged paid.", "GO AHEAD"] },
  },

  "a compacted history": {
    script: {
      "/root": ({ system, last }) => {
        if (system.startsWith("You summarise")) return "THE SUMMARY";
        if (last.endsWith("go on")) return log("after");
        if (last.startsWith("Logged after.")) return held(log("resumed"));
        return last === "go" ? log("before") : `Ended at: ${last}`;
      },
    },
    async begin(session) {
      await go(session);
      await session.compact();
      await session.run("go on");
    },
    stuck: ["/root"],
    asked: { "/root": 2 },
    answer: /^Ended at: Logged resumed/,
    logged: ["before", "after", "resumed"],
    heard: { "/root": ["THE SUMMARY", "Logged after."] },
  },
};
