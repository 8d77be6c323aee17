import { expect, test } from "vitest";
import { scratch } from "../kit.ts";
import { covey } from "./covey.ts";

function withKey(name, files) {
  const places = scratch(files);
  return { ...places, env: { ...places.env, [name]: "dummy" } };
}

test.each(["COVEY_API_KEY", "OLLAMA_API_KEY"])(
  "a workflow of commands needs no model, with %s set too",
  async (name) => {
    const places = withKey(name, { "flow.yaml": "nodes:\n  a: { run: 'echo ran' }\n" });
    const { stdout } = await covey(places, ["flow", "run", "flow.yaml", "--permissions", "full"]);
    expect(stdout).toContain("1 completed");
  },
);

test("a run with a key that picks no model is told to name one", async () => {
  const { stderr } = await covey(withKey("COVEY_API_KEY"), ["run", "x"]);
  expect(stderr).toContain("COVEY_API_KEY is set, but has no default model");
});
