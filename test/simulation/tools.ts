/** The host's tools and roles. Each tool tells the checks that it really ran. */
import * as z from "zod";
import { sleep } from "../../src/core/abort.ts";
import { defineTool } from "../../src/index.ts";

export const ROLES = [
  { name: "looker", description: "Read-only.", permissions: "read-only", tools: ["*"] },
  { name: "careful", description: "Asks first.", permissions: "ask", tools: ["*"] },
];

const input = z.object({
  mark: z.string(),
  size: z.number().optional(),
  risky: z.boolean().optional(),
  background: z.boolean().optional(),
});

export function toolsOf(world) {
  const { clock, dice } = world;
  const toil = async (signal) => {
    await sleep(dice.chance(0.03) ? 1e9 : world.delay(), clock, signal);
    if (dice.chance(0.1)) throw new Error("The tool failed.");
  };
  const tool = (name, options, run) =>
    defineTool({
      name,
      description: name,
      input,
      ...options,
      async run(args, context) {
        const { agent, call, signal } = context;
        world.tell("tool", { ...args, name, agent, call, mutates: !options.readOnly });
        using _work = world.work(agent, signal);
        const output = await run(args, context);
        world.tell("returned", args.mark);
        return output;
      },
    });
  return [
    tool("look", { readOnly: true }, ({ size }, { signal }) => toil(signal).then(() => "y".repeat(size))),
    tool("change", { needsApproval: ({ risky }) => risky }, (_, { signal }) => toil(signal).then(() => "Changed.")),
    tool("job", {}, async ({ background }, { runJob }) => {
      const run = ({ signal }) => toil(signal).then(() => ({ text: "The job is done." }));
      return (await runJob({ kind: { name: "job", letter: "j" }, description: "A job", run }, { background })).text;
    }),
  ];
}
