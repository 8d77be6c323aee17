import * as z from "zod";
import { optional, spawnOptionsOf, spawnParameters } from "../../config/spawn-options.ts";
import { messageOf, Refusal } from "../../core/errors.ts";
import { NO_CHECK, type Spawn, type Spawned } from "../../core/spawn.ts";
import { tool } from "../../tools/tool.ts";
import type { Uses } from "../kernel.ts";
import { howResultComes } from "../mail.ts";
import { wait } from "../wait.ts";
import { statusesOf } from "./report.ts";

export type Start = (...args: Parameters<Spawn>) => Pick<Spawned, "accepted">;

/** Parameters that an extension adds to the tool, and with which it may start the child in its own way. */
export interface SpawnWrapper<Shape extends z.ZodRawShape = z.ZodRawShape> {
  parameters: Shape;
  wrap(spawn: Start, input: z.output<z.ZodObject<Shape>>): Start;
}

export function spawnAgent({ tree, setup, spawn: plainSpawn }: Uses<"tree" | "setup" | "spawn">) {
  const wrappers = tree.extensions.with("spawnWrapper").map(({ spawnWrapper }) => spawnWrapper);
  const shape: z.ZodRawShape = Object.assign(
    spawnParameters(setup.settings),
    { run_in_background: optional(z.boolean().describe("false: wait here for its result"), true) },
    ...wrappers.map(({ parameters }) => parameters),
  );
  return tool({
    name: "spawn_agent",
    description: "Start a child agent on one job. Returns its path at once; its result comes later.",
    effect: "journal",
    optIn: true,
    input: z.object(shape),
    async run(input, { agent, call, signal }) {
      const parent = tree.registry.find(agent);
      const spawn = wrappers.reduce<Start>((inner, wrapper) => wrapper.wrap(inner, input), plainSpawn);
      const start = async () => {
        // With no `bash` tool, a check would be a model's way to a shell.
        if (input.check && !setup.hasShell) throw new Refusal(NO_CHECK);
        return await spawn({ parent, owner: agent, call, signal }, spawnOptionsOf(input)).accepted;
      };
      const child = await start().catch((error) => {
        // Small models take any answer to this call for a started child.
        throw new Refusal(`No child was started. ${messageOf(error)}`);
      });
      const started = `Started ${child.path} (id ${child.spec.id})${child.location ? ` as ${child.location}` : ""}.`;
      // Told only that it started, a small model makes its result up.
      let text = `${started} It has no result yet: call wait_agent to get it.`;
      if (input.run_in_background === false) {
        const { reason } = await wait(tree, { waiter: agent, targets: [child], call, signal, foreground: true });
        text =
          reason === "done"
            ? ""
            : `${started} It is still at work, now in the background. ${howResultComes(tree, parent)}`;
      }
      return { text, statuses: statusesOf(tree, [child]) };
    },
  });
}
