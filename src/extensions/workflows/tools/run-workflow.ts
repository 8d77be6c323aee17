import * as z from "zod";
import type { ToolContext } from "../../../core/tool.ts";
import { tool } from "../../../tools/tool.ts";
import { locate } from "../../../workspace/files/locate.ts";
import type { Plan, Source } from "../plan.ts";

type Launch = (source: Source, inputs: Plan["inputs"] | undefined, context: ToolContext) => Promise<string>;

const DESCRIPTION = `Run a graph of agents as a background task: each node starts once its needs end, and gets their results. Like:
nodes:
  scan: {prompt: "...", output_schema: {type: object, required: [files]}}
  fix: {needs: [scan], for_each: scan.files, prompt: "Fix {{item}}", retries: 1}
  test: {needs: [fix], run: "npm test"}
A node also takes when, timeout and spawn_agent's parameters.`;

/** Tells a workflow's text from a path: text has a colon, and a brace or a line break. */
const isText = (workflow: string) => /:/.test(workflow) && /[{\n]/.test(workflow);

/** Models also send a workflow as an object. */
const asText = (workflow: unknown) => (workflow && typeof workflow !== "string" ? JSON.stringify(workflow) : workflow);

export const runWorkflow = (launch: Launch) =>
  tool({
    name: "run_workflow",
    description: DESCRIPTION,
    effect: "journal",
    optIn: true,
    input: z.object({
      workflow: z.preprocess(asText, z.string()).describe("YAML or JSON, or a file's path"),
      inputs: z.looseObject({}).optional(),
    }),
    access: ({ workflow }) => (isText(workflow) ? { kind: "call", mutates: false } : { kind: "read", path: workflow }),
    run({ workflow, inputs }, context) {
      if (isText(workflow)) return launch({ text: workflow }, inputs, context);
      const { real, onDisk, shown } = locate(context.workspace, workflow);
      return launch({ file: real, onDisk, shown }, inputs, context);
    },
  });
