import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { Validator } from "@cfworker/json-schema";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { spawnParameters } from "../../src/config/spawn-options.ts";
import { walk } from "../../src/core/graph.ts";
import { jsonSchema } from "../../src/extensions/workflows/definition.ts";
import { flow } from "./kit.ts";

const FAULTY = `inputs: { dir: src }
nodes:
  scan:
    agent_type: explorrer
    prompt: List {{inputs.dri}}
    output_schema: { properties: { files: {} } }
  port:
    needs: [scna]
    for_each: scan.file
    promt: x
  a: { needs: b, prompt: x, retries: many }
  b: { needs: a, run: ls, merge: true }
  c:
    prompt: {{item}}
  d: { prompt: x, tools: [raed] }
  d: { prompt: x, when: "a.ok and b.ok" }
`;

test("every fault is reported with its line before a token is spent", async () => {
  const { run, model } = await flow(FAULTY);
  const { message } = await run({ inputs: { dirs: "x" } }).catch((error) => error);
  expect(message.split("\n")).toEqual(
    [
      /:1: There is no input "dirs". Did you mean dir\?/,
      /:4: scan: .*explorrer.*explorer/,
      /:5: scan: There is no input "dri". Did you mean dir\?/,
      /:7: port: A node needs either prompt/,
      /:8: port: There is no node "scna". Did you mean scan\?/,
      /:9: port: .*"file". Did you mean files\?/,
      /:10: port: There is no key "promt". Did you mean prompt\?/,
      /:11: a: retries must be a whole number/,
      /:11: a: .*cycle: a -> b -> a/,
      /:12: b: merge is for an agent/,
      /:14: c: prompt must be text. In YAML, put quotes/,
      /:16: Duplicate key "d", first on line 15/,
      /:16: d: when must be like/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(model.requests).toEqual([]);
});

test.each([
  ["", "needs nodes by name"],
  ["```yaml\nnodes:\n  a: { needs: b, prompt: x }\n```\n", 'flow.yaml:3: a: There is no node "b"'],
  ["nodes: [a]", "nodes must be a map"],
  ["nodes:\n\ta: 1", "flow.yaml:2: This is not valid YAML or JSON"],
  ["nodes: &n { a: { for_each: [*n], prompt: x } }", "circular"],
  ["nodes: { a: { prompt: x, tools: [raed] } }", 'no tool "raed"'],
  ["nodes: { a: { prompt: x }, b: { for_each: a, prompt: x } }", "output_schema"],
  ["inputs: { q: }\nnodes: { a: { prompt: x } }", "q has no default"],
  ["pattern: scatter_gather\nnodes: { a: { prompt: x } }", "needs a node with for_each"],
  [`#${"x".repeat(2 ** 23)}`, "8 MiB"],
])("bad file %# is refused with its cause", async (text, cause) => {
  const { run, write } = await flow();
  write(text);
  await expect(run()).rejects.toThrow(cause);
});

test("a BOM, CRLF and anchors change nothing, and typed inputs take the type of their default", async () => {
  const text =
    "\ufeffinputs: { n: 1, list: [] }\nnodes:\n  a: &a\n    run: |\n      echo {{inputs.n}}\n      echo {{inputs.list}}\n  b: { <<: *a }\n";
  const { run } = await flow(text.replaceAll("\n", "\r\n"));
  expect((await run({ inputs: { n: "2", list: "x, y" } })).outputs.b).toBe('2\n["x","y"]');
  await expect(run({ inputs: { n: "two" } })).rejects.toThrow("like its default");
});

test("a cycle is found at the end of a very long chain", () => {
  const edgesOf = (id) => [String(id === "50000" ? 49_999 : Number(id) + 1)];
  expect(walk(["0"], edgesOf).cycle).toEqual(["49999", "50000", "49999"]);
});

test("the shipped schema is current, has the parameters of spawn_agent, and accepts the examples", () => {
  const schema = JSON.parse(readFileSync("schema/workflow.json", "utf8"));
  expect(schema).toEqual(jsonSchema());
  const keys = Object.keys(schema.properties.nodes.additionalProperties.properties);
  expect(Object.keys(spawnParameters({})).filter((key) => !keys.includes(key))).toEqual(["message"]);
  const isValid = (text) => new Validator(schema, "7").validate(parse(text)).valid;
  for (const name of ["review", "migrate", "research"])
    expect(isValid(readFileSync(`examples/workflows/${name}.yaml`, "utf8"))).toBe(true);
  expect(isValid("nodes: { a: { promt: x } }")).toBe(false);
});

test("a wrong dependency name or output type fails to compile", { timeout: 120_000 }, () => {
  expect(execFileSync("node_modules/.bin/tsc", ["-p", "test/workflow/types"], { encoding: "utf8" })).toBe("");
});
