import { expect, test } from "vitest";
import { dialogOf } from "../../src/hosts/question.ts";
import { flow } from "./kit.ts";

test.each([{ run: "git {{inputs.verb}}" }, { prompt: "Go", check: "git {{inputs.verb}}" }])(
  "whoever is asked about %j sees the values in it",
  async (node) => {
    const dialogs = [];
    const approve = (question) => dialogs.push(dialogOf(question).text) && { verdict: "deny" };
    const definition = { inputs: { verb: "status" }, nodes: { a: node } };
    await (await flow(definition, undefined, { permissions: "ask", approve })).run();
    expect(dialogs).toEqual([expect.stringContaining('FLOW_INPUTS_VERB="status"')]);
  },
);
