import * as z from "zod";
import { abortable, sleep } from "../../core/abort.ts";
import type { Job } from "../../core/task.ts";
import { tool } from "../../tools/tool.ts";
import { screenTaskOutput } from "../../tree/intercept-calls.ts";
import { report } from "../../tree/mail.ts";
import type { Tree } from "../../tree/tree.ts";
import { createOutput } from "../../workspace/output.ts";
import type { McpConnection } from "./connect.ts";

/** Changes this close together make one mail. */
const BURST_MS = 500;

export const monitorMcp = (tree: Tree, mcp: McpConnection) =>
  tool({
    name: "monitor_mcp",
    description:
      "Watch an MCP resource until you finish. Each change is mailed to you; wait_agent on the task waits for one.",
    effect: "read",
    input: z.object({ server: z.string(), uri: z.string() }),
    access: ({ server }) => ({ kind: "call", mutates: false, ask: `Watches a resource of the MCP server ${server}.` }),
    async run({ server, uri }, context) {
      const owner = tree.registry.find(context.agent);
      let last = (await mcp.read(server, uri, context.signal)).text;
      const first = last;

      const run: Job["run"] = async ({ id, file, signal }) => {
        let change = Promise.withResolvers<void>();
        let isLost = false;
        using output = createOutput(file);
        await using _watch = await mcp.watch(server, uri, (isLast) => {
          isLost ||= isLast;
          change.resolve();
        });
        // The first round finds what changed before the watch began.
        for (;;) {
          const { text } = await mcp.read(server, uri, signal);
          signal.throwIfAborted();
          if (text !== last) {
            output.write(`${text}\n`);
            const task = tree.state.tasks.get(id);
            const shown = task ? await screenTaskOutput(tree, task, { text }, signal) : { text };
            signal.throwIfAborted();
            report(tree, owner, { from: id, status: "changed", text: shown.text });
          }
          last = text;
          if (isLost) return { text: "The MCP server stopped reporting changes.", failed: true };
          await abortable(change.promise, signal);
          await sleep(BURST_MS, tree.deps.clock, signal);
          change = Promise.withResolvers();
        }
      };
      const kind = { name: "monitor_mcp", letter: "m" };
      const { text } = await context.runJob({ kind, description: `${server} ${uri}`, service: true, run });
      return `${text}\nIt now reads:\n${first}`;
    },
  });
