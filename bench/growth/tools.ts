/** Every tool, on files and teams of a given size. */
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname, join } from "node:path";
import { type Call, call } from "../../src/testing/index.ts";
import type { Places } from "../race.ts";
import { commands, coveyRun, environmentOf, JOBS, library, mcp, type Step } from "./faces.ts";
import type { Subject } from "./workload.ts";

export function many<T>(length: number, make: (n: number) => T): T[] {
  return Array.from({ length }, (_, n) => make(n));
}

export function put({ workspace }: Places, path: string, text: string): void {
  mkdirSync(dirname(join(workspace, path)), { recursive: true });
  writeFileSync(join(workspace, path), text);
}

/** Fifty bytes a line, and no two lines alike. */
export function source(bytes: number): string {
  return many(bytes / 50, (n) => `export const value${n} = compute(${n});`.padEnd(49)).join("\n");
}

/** Layers of ten nodes, each of which needs two of the layer before. */
export function graph(nodes: number): string {
  const needs = (n: number) => (n < 10 ? "" : `n${n - 10}, n${n - (n % 10) - 10 + ((n + 1) % 10)}`);
  return `nodes:\n${many(nodes, (n) => `  n${n}:\n    needs: [${needs(n)}]\n    prompt: ${JOBS.answer}\n`).join("")}`;
}

/** A step that is named for its tool. */
function step(calls: Call | Call[], shows: RegExp, more: Partial<Step> & { how?: string } = {}): Step {
  const all = [calls].flat();
  return { name: `\`${all[0]?.name}\`${more.how ? ` ${more.how}` : ""}`, calls: all, shows, ...more };
}

const untimed = (calls: Call | Call[], shows: RegExp) => step(calls, shows, { name: undefined });
const child = (message: string, more?: object) => call("spawn_agent", { message, run_in_background: false, ...more });
const WARM_UP = untimed([call("bash", { command: "echo none" }), call("find", { pattern: "none" })], /^none$|No files/);

function onFile(places: Places, text: string): Step[] {
  const path = "large.js";
  put(places, path, `${text} // the end`);
  return [
    WARM_UP,
    step(call("grep", { path, pattern: "the end" }), /^large.js:\d+:|^\d+:/),
    step(call("edit", { path, old_text: "the end", new_text: "the close" }), /Edited/),
    step(call("edit", { path, old_text: "const valeu = 1;", new_text: "" }), /isn't in the file/, {
      how: "with no match",
    }),
    step(call("bash", { command: `cat ${path}` }), /the close/, { how: "printing it" }),
  ];
}

function collaboration(count: number): Step[] {
  const each = (tool: string, input: (name: string) => object) => many(count, (n) => call(tool, input(`a${n}`)));
  const tenTimes = (tool: string) =>
    step(
      many(10, () => call(tool)),
      /^\/root\/a0 \(|^… and/,
      { how: "ten times", times: count > 200 ? 20 : 10 },
    );
  const followUps = (message: string) => each("followup_task", (target) => ({ target, message }));
  return [
    untimed(child(JOBS.answer), /Finished/),
    step(
      each("spawn_agent", (task_name) => ({ task_name, message: JOBS.hang })),
      /^Started/,
    ),
    tenTimes("list_agents"),
    tenTimes("task_list"),
    step(
      each("send_message", (target) => ({ target, message: "A note." })),
      /^Sent to/,
    ),
    step(
      each("task_output", (task_id) => ({ task_id })),
      /nothing new/,
    ),
    step(
      each("interrupt_agent", (target) => ({ target })),
      /\): interrupted/,
    ),
    step(followUps(JOBS.hang), /^Sent to/),
    step(
      each("task_stop", (task_id) => ({ task_id })),
      /\): shutdown/,
    ),
    {
      name: "`wait_agent` for the answers of all",
      calls: [...followUps(JOBS.answer), call("wait_agent", { targets: many(count, (n) => `a${n}`) })],
      shows: /^Finished/,
      times: count,
    },
  ];
}

export const TOOLS: Subject[] = [
  {
    what: "A file of # MB",
    usual: 2,
    measure(places, megabytes) {
      const lines = megabytes * 20_000;
      const read = step(call("read", { path: "large.js", offset: lines }), /the close/, { how: "of the last line" });
      return library(places, [...onFile(places, source(megabytes * 1e6)), read], "the whole process");
    },
  },
  {
    what: "One line of # MB",
    usual: 2,
    measure: (places, megabytes) => library(places, onFile(places, source(megabytes * 1e6).replaceAll("\n", " "))),
  },
  {
    what: "# KB in chunks of 4 bytes",
    usual: 10,
    measure(places, kilobytes) {
      const [text, chunks] = [source(kilobytes * 1000), kilobytes * 250];
      const write = (path: string, content: string) => call("write", { path, content });
      return library(places, [
        untimed(write("first.js", ""), /Created/),
        step(write("second.js", text), /Created second.js \(\d{4}/, { chunks }),
        step(write("third.js", ""), /Created/, { name: "reasoning", reasoning: text, chunks }),
      ]);
    },
  },
  {
    what: "A page of # KB",
    usual: 400,
    async measure(places, kilobytes) {
      const rows = many(kilobytes * 10, (n) =>
        `<tr><td><a href="/${n}">Row ${n}</a></td><td>Some <b>text</b></td></tr>`.padEnd(100),
      );
      await using server = createServer(({ url }, response) => {
        response.setHeader("content-type", "text/html").end(url === "/" ? "Hello" : `<table>${rows.join("")}</table>`);
      });
      await once(server.listen(0, "127.0.0.1"), "listening");
      const fetch = (path: string) =>
        call("web_fetch", { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${path}` });
      return await library(
        places,
        [untimed(fetch("/"), /Hello/), step(fetch("/rows"), /The page has \d{6}/)],
        "`web_fetch`",
      );
    },
  },
  {
    what: "A repository of # files",
    usual: 2000,
    async measure(places, files) {
      for (let n = 0; n < files; n++)
        put(places, `part${n % 30}/${Math.floor(n / 300)}/${n}.js`, `// file ${n};\n${source(500)}`);
      const git = (...args: string[]) =>
        execFileSync("git", args, { cwd: places.workspace, env: environmentOf(places), stdio: "ignore" });
      git("init");
      git("add", "-A");
      git("-c", "user.name=Covey", "-c", "user.email=covey@localhost", "-c", "gc.auto=0", "commit", "-m", "First");
      const isolated = (task_name: string) => child(JOBS.write, { task_name, isolation: "worktree" });
      const searches = [
        WARM_UP,
        step(call("grep", { pattern: `file ${files - 1};` }), /\.js:1:/, { how: "with one match" }),
        step(call("grep", { pattern: "compute" }), /more matches/, { how: "with many" }),
        step(call("find", { pattern: `${files - 1}.js` }), /\d\.js$/),
        step(
          many(5, () => call("bash", { command: "echo ran" })),
          /^ran$/,
          { how: "five times" },
        ),
      ];
      const job = [
        ...searches,
        step(call("read", { path: "part0/0/0.js" }), /file 0;/),
        step(call("edit", { path: "part0/0/0.js", old_text: "file 0", new_text: "first" }), /Edited/),
      ];
      return {
        ...(await coveyRun(places, job, "`covey run` with searches, commands and an edit")),
        ...(await library(places, [
          ...searches,
          step(isolated("first"), /Finished/, { how: "with a worktree" }),
          step(call("merge_agent", { target: "first" }), /Merged.*first.txt/),
          untimed(isolated("second"), /Finished/),
        ])),
        ...(await commands(places, [
          ["merge last second", /second.txt/],
          ["rm last", /^Removed/],
        ])),
      };
    },
  },
  {
    what: "# commands",
    usual: 20,
    measure(places, count) {
      const echo = (run_in_background: boolean) =>
        many(count, () => call("bash", { command: "echo ran", run_in_background }));
      return library(places, [
        WARM_UP,
        step(echo(false), /^ran$/, { how: "one by one" }),
        step([...echo(true), ...many(count, () => call("wait_agent"))], /^ran$/, {
          how: "in the background",
          times: count,
        }),
      ]);
    },
  },
  {
    what: "# agents",
    usual: 100,
    measure: async (places, count) => ({
      ...(await library(places, collaboration(count), "the whole process")),
      ...(await mcp(places, collaboration(count))),
    }),
  },
  {
    what: "# children of a root with 200 KB of history",
    usual: 10,
    measure(places, count) {
      put(places, "notes.txt", source(20_000));
      const spawn = (how: string, fork_turns: string) =>
        step(
          many(count, () => child(JOBS.answer, { fork_turns })),
          /^Finished/,
          { how },
        );
      return library(
        places,
        [
          untimed(
            many(10, () => call("read", { path: "notes.txt" })),
            /value0 /,
          ),
          spawn("with exact forks", "all"),
          spawn("with digests", "3"),
          spawn("with no forks", "none"),
        ],
        "the whole process",
      );
    },
  },
  {
    what: "A chain of # items",
    usual: 100,
    measure: (places, count) =>
      library(places, [
        step(
          many(count, (n) => call("board_create", { title: "An item", blocked_by: n > 0 ? [n] : [] })),
          /^Created/,
        ),
        step(
          many(10, () => call("board_list")),
          new RegExp(`^0 of ${count} items`),
          { how: "ten times" },
        ),
        step(
          many(count - 2, (n) => call("board_update", { id: n + 3, add_blocked_by: [n + 1] })),
          /blocked by #\d+, #/,
          { how: "with more blockers" },
        ),
        step(
          many(count, (n) => call("board_update", { id: n + 1, status: "completed" })),
          /\(completed/,
          { how: "to complete" },
        ),
      ]),
  },
  {
    what: "A workflow of # agents",
    usual: 100,
    async measure(places, nodes) {
      put(places, "flow.yaml", graph(nodes));
      const steps = [
        step([call("run_workflow", { workflow: "flow.yaml" }), call("wait_agent")], new RegExp(`${nodes} completed`), {
          times: 1,
        }),
      ];
      return {
        ...(await library(places, steps)),
        ...(await mcp(places, steps)),
        ...(await commands(places, [["flow run flow.yaml --json", /"type":"agent_result".*Finished/, nodes]])),
      };
    },
  },
];
