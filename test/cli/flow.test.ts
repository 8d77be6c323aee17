import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { call } from "../../src/testing/index.ts";
import { git, repository, scratch, writeFiles } from "../kit.ts";
import { covey, jsonLines, serve } from "./covey.ts";

const example = (name) => resolve(`examples/workflows/${name}.yaml`);
const echo = ({ agent }) => `from ${agent}`;

describe("covey flow", { timeout: 60_000 }, () => {
  test("check and graph need no key, and a faulty file gives exit code 2 and no session", async () => {
    const places = scratch({ "bad.yaml": "nodes:\n  a: { needs: [a], prompt: x }\n  b: { promt: x, run: ls }\n" });
    const { code, stderr } = await covey(places, ["flow", "run", "bad.yaml"]);
    expect(code).toBe(2);
    expect(stderr).toMatch(/^bad.yaml:2: .*a -> a.\nbad.yaml:3: .*prompt\?\n$/);
    expect((await covey(places, ["flow", "check", example("migrate")])).stdout).toBe("migrate: 4 nodes, no faults.\n");
    const { stdout } = await covey(places, ["flow", "graph", example("migrate")]);
    expect(stdout).toMatch(/^flowchart TD\n {2}n0\[\["files"\]\]\n[\s\S]* {2}n0 --> n1\n/);
  });

  test("check names an unknown tool and provider, and lets a model whose key is missing pass", async () => {
    const nodes = [
      "a: { prompt: x, tools: [bsh] }",
      "b: { prompt: x, model: opnai/x }",
      "c: { prompt: x, model: openai/x, tools: [read, mcp__a__b] }",
    ];
    const { stderr } = await covey(scratch({ "f.yaml": ["nodes:", ...nodes].join("\n  ") }), [
      "flow",
      "check",
      "f.yaml",
    ]);
    expect(stderr).toMatch(/^f.yaml:2: .*no tool "bsh".*\nf.yaml:3: .*Unknown model.*\n$/);
  });

  test("a run with no model names none", async () => {
    const { stderr } = await covey(scratch({ "f.yaml": "nodes: { a: { run: echo hi } }" }), ["flow", "run", "f.yaml"]);
    expect(stderr).toMatch(/^Running session \w+\n/);
  });

  test("commands alone run and resume with no key, and an agent is refused before anything runs", async () => {
    const places = scratch({ "f.yaml": "nodes: { a: { run: cat later } }", "g.yaml": "nodes: { a: { prompt: x } }" });
    expect(await covey(places, ["flow", "run", "g.yaml"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("No API key"),
    });
    expect((await covey(places, ["flow", "run", "f.yaml", "--permissions", "full"])).code).toBe(1);
    writeFiles(places.cwd, { later: "there" });
    expect((await covey(places, ["resume", "last"])).stdout).toBe("Workflow f: 1 completed.\n\n## a\nthere\n");
  });

  test("a failure gives exit code 1, and resume runs what is left of the edited file", async () => {
    const file = (command) => ({
      "f.yaml": `nodes:\n  a: { prompt: x }\n  b: { needs: a, run: ${command} }\n  c: { needs: b, prompt: x }`,
    });
    const { cli, places, server } = await serve(echo, scratch(file(false)));
    const first = await cli("flow", "run", "f.yaml", "--permissions", "full");
    expect(first).toMatchObject({ code: 1, stdout: expect.stringContaining("1 completed, 1 failed, 1 skipped.") });
    expect(first.stderr).toContain("[#############-------] 2/3 b failed");

    writeFiles(places.cwd, file(true));
    const second = await cli("resume", "last", "--json");
    expect(second.code).toBe(0);
    expect(jsonLines(second.stdout).at(-1)).toMatchObject({
      status: "completed",
      text: expect.stringContaining("3 completed"),
    });
    expect(server.requests.map(({ agent }) => agent)).toEqual(["/root/a", "/root/c"]);
  });

  test("a guided file gets a coordinator, which has neither files nor a shell", async () => {
    const start = ({ text }) => [
      call("spawn_agent", {
        workflow_id: /workflow (w\w{8}):/.exec(text)[1],
        node: "a",
        message: "Go",
        run_in_background: false,
      }),
    ];
    const { cli, server } = await serve(
      { "/root": [start, "All well."], "*": echo },
      scratch({ "g.yaml": "mode: guided\nnodes: { a: { prompt: x } }" }),
    );
    expect(await cli("flow", "run", "g.yaml")).toMatchObject({
      code: 0,
      stdout: "Workflow g: 1 completed.\n\nAll well.\n",
    });
    expect(server.requests[0].tools.filter((name) => !/agent|task|message|workflow/.test(name))).toEqual([]);
  });

  test("run --coordinator completes a job with an automatic workflow", async () => {
    const workflow = "pattern: pipeline\nnodes: { a: { prompt: x }, b: { prompt: y } }";
    const root = (request) =>
      request.step ? (/from \/root\/b/.exec(request.last)?.[0] ?? "Started.") : [call("run_workflow", { workflow })];
    const { cli } = await serve({ "/root": root, "*": echo });
    expect(await cli("run", "--coordinator", "go")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("from /root/b"),
    });
  });

  test("the review and research examples run", async () => {
    const { cli } = await serve({ "/root/plan": ['{"parts":["a","b"]}'], "*": echo });
    expect((await cli("flow", "run", example("review"))).stdout).toBe(
      "Workflow review: 4 completed.\n\n## verdict\nfrom /root/verdict\n",
    );
    expect((await cli("flow", "run", example("research"), "--input", "question=a=b?")).stdout).toContain(
      "4 completed.",
    );
  });

  test("the migration example merges each file's change", async () => {
    const edit = ({ task, step }) => {
      const path = /change in (.*?), and/.exec(task)?.[1];
      const moves = [[call("read", { path })], [call("edit", { path, old_text: "var", new_text: "let" })]];
      return (path && moves[step]) || "Done.";
    };
    const { cli, places } = await serve(
      edit,
      repository({ "a b.js": "var a;\n", "c.js": "var c;\n", "d.js": "let d;\n" }),
    );
    const inputs = ["change=Use let", "match=var ", "test=node c.js"].flatMap((each) => ["--input", each]);
    const { code, stdout } = await cli("flow", "run", example("migrate"), ...inputs, "--permissions", "full");
    expect({ code, stdout }).toEqual({ code: 0, stdout: "Workflow migrate: 5 completed.\n\n## report\nDone.\n" });
    expect(git(places, "diff", "--name-only")).toBe("a b.js\nc.js");
    expect(readFileSync(join(places.cwd, "a b.js"), "utf8")).toBe("let a;\n");
  });
});
