import { defineTool, openSession } from "../../dist/lib/index.js";
// The copy that Covey loads, as in a host's own project. A peer has another in bench/node_modules.
import * as z from "../../node_modules/zod/index.js";
import { contentsOf } from "./contents.js";

const [baseUrl, resultBytes] = process.argv.slice(2);

const read = defineTool({
  name: "read",
  description: "Read a file.",
  input: z.object({ path: z.string() }),
  readOnly: true,
  run: ({ path }) => contentsOf(path, Number(resultBytes)),
});

/** The journal is on, and only limits differ from the defaults. */
export function open(options) {
  const limits = { maxAgents: 100_000, maxSteps: 1000, budget: 1e12, contextWindow: 10_000_000 };
  return openSession({ model: "compatible/model", baseUrl, tools: [read], ...limits, ...options });
}

/** The heap and the buffers that are left after a collection. */
export function liveBytes() {
  process.getBuiltinModule("node:v8").setFlagsFromString("--expose-gc");
  const collect = process.getBuiltinModule("node:vm").runInNewContext("gc");
  collect();
  // Buffers are freed in the background, and counted as such only by the next collection.
  collect();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}
