/** `covey flow`: run, check or draw a workflow file. */

import { resolve } from "node:path";
import type { Command } from "commander";
import { loadSetup } from "../../config/setup.ts";
import { hasOwnModels } from "../../core/role.ts";
import { counted } from "../../core/text.ts";
import type { Catalog } from "../../extensions/workflows/check.ts";
import { readPlan } from "../../extensions/workflows/file.ts";
import { mermaidOf } from "../../extensions/workflows/mermaid.ts";
import type { Plan } from "../../extensions/workflows/plan.ts";
import { codingTools, openSession, Refusal } from "../../index.ts";
import { parseModel } from "../../models/catalog.ts";
import { findRole } from "../../roles/listing.ts";
import { BUILTIN_TOOL_NAMES } from "../../roles/tool-names.ts";
import { checkKnown } from "../../tree/spawn/toolbox.ts";
import { EXIT } from "../exit.ts";
import { addRunFlags, addSetupFlags, type RunFlags, repeated, sessionOptions } from "../flags.ts";
import { headless } from "../headless.ts";
import { print, tell } from "../output.ts";

interface FlowFlags extends RunFlags {
  input?: string[];
}

export function addFlow(flow: Command): void {
  const command = (name: string, description: string) =>
    flow
      .command(name)
      .description(description)
      .argument("<file>", "a workflow in YAML or JSON")
      .option("--input <name=value>", "set an input; can repeat", repeated);

  addRunFlags(command("run", "run a workflow")).action(async (file: string, flags: FlowFlags) => {
    const inputs = inputsOf(flags) ?? {};
    const plan = await checked(file, flags, inputs);
    if (!plan) return;
    const guided = plan.mode === "guided" && { coordinator: true };
    const modelOptional = !guided && plan.nodes.values().every(({ spec }) => spec.run);
    const session = await openSession({ ...sessionOptions(flags), ...guided, modelOptional, tools: codingTools() });
    await headless(session, () => session.runWorkflow(resolve(file), { inputs }), flags);
  });

  const views = {
    check: [
      "report every fault in a workflow",
      (plan: Plan) => `${plan.name}: ${counted(plan.nodes.size, "node")}, no faults.`,
    ],
    graph: ["print a workflow as a Mermaid chart", mermaidOf],
  } as const;
  for (const [name, [description, show]] of Object.entries(views)) {
    addSetupFlags(command(name, description), []).action(async (file: string, flags: FlowFlags) => {
      const plan = await checked(file, flags, inputsOf(flags));
      if (plan) print(show(plan));
    });
  }
}

/** Needs no key and opens no session. Faults are printed one a line, as editors read them. */
async function checked(file: string, flags: FlowFlags, inputs?: Plan["inputs"]): Promise<Plan | undefined> {
  const { roles, settings } = await loadSetup({ ...sessionOptions(flags), tools: codingTools() });
  const catalog: Catalog = {
    role: (name) => findRole(roles, name),
    model: (name, role) => hasOwnModels(role, settings) || parseModel(name),
    // The tools of MCP servers are known only once those run.
    tools: (_role, names) =>
      checkKnown(
        names.filter((name) => !name.startsWith("mcp__")),
        BUILTIN_TOOL_NAMES,
      ),
  };
  try {
    return readPlan(resolve(file), { inputs, catalog }, file);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    tell(error.message, "red");
    process.exitCode = EXIT.usage;
    return undefined;
  }
}

function inputsOf({ input }: FlowFlags): Plan["inputs"] | undefined {
  const entries = input?.map((pair) => {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (name === undefined) throw new Refusal(`--input takes name=value, and got ${JSON.stringify(pair)}.`);
    return [name.trim(), value];
  });
  return entries && Object.fromEntries(entries);
}
