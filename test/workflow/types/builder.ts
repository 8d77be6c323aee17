import * as z from "zod";
import { type Workflow, workflow } from "../../../src/extensions/workflows/builder.ts";

const scanned = workflow("port", { inputs: { dir: "src" } }).agent("scan", {
  prompt: ({ inputs }) => `List ${inputs.dir.trim()}`,
  output_schema: z.object({ files: z.array(z.string()) }),
});

const built = scanned
  .agent("port", { needs: ["scan"], for_each: ({ needs }) => needs.scan.files, prompt: ({ item }) => item.trim() })
  .call("sums", { for_each: [1, 2, 3], shards: 2, run: ({ item }) => item.reduce((a, b) => a + b) })
  .call("count", { needs: ["port"], run: async ({ needs }) => needs.port.length })
  .shell("lint", { needs: ["count"], when: ({ needs }) => needs.count > 0, run: "npm run lint" });

type Outputs = typeof built extends Workflow<infer Found, { dir: string }> ? Found : never;
export const outputs = (given: Outputs): { port: string[]; sums: number[]; count: number; lint?: string } => given;

// @ts-expect-error: there is no such node
built.shell("a", { needs: ["scna"], run: "true" });
// @ts-expect-error: the name is taken
built.shell("scan", { run: "true" });
// @ts-expect-error: it doesn't need that node
built.call("a", { needs: ["port"], run: ({ needs }) => needs.scan });
// @ts-expect-error: the output has no such field
built.call("a", { needs: ["scan"], run: ({ needs }) => needs.scan.paths });
// @ts-expect-error: a number is no list
built.agent("a", { needs: ["count"], for_each: ({ needs }) => needs.count, prompt: "x" });
// @ts-expect-error: a node with a condition may have no output
built.call("a", { needs: ["lint"], run: ({ needs }) => needs.lint.trim() });
// @ts-expect-error: there is no such input
built.agent("a", { prompt: ({ inputs }) => inputs.folder });
