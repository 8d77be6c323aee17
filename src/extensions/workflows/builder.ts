/** Workflows in TypeScript. The keys are those of a file; the compiler checks names and outputs. */
import type * as z from "zod";
import { asJsonSchema } from "../../agent/output-schema.ts";
import { Refusal } from "../../core/errors.ts";
import type { AgentParameters, Settings } from "./definition.ts";
import { DEFAULT_SHARDS, needsIn, type Pattern } from "./patterns.ts";

type None = Record<never, never>;

/** What `workflow` takes beside a name. */
export interface WorkflowSettings<Inputs>
  extends Pick<Settings, "description" | "mode" | "fail_fast" | "token_budget"> {
  /** Defaults. */
  inputs?: Inputs;
}

/** What a node's functions get. */
export interface NodeContext<Inputs, Needs, Item = undefined> {
  inputs: Inputs;
  needs: Needs;
  item: Item;
}

/** What every kind of node takes. */
export interface NodeOptions<Inputs, Outputs, Need extends keyof Outputs, Item, Shards, When> {
  needs?: readonly Need[];
  for_each?: readonly Item[] | ((context: NodeContext<Inputs, Pick<Outputs, NoInfer<Need>>>) => readonly Item[]);
  shards?: Shards;
  when?(context: NodeContext<Inputs, Pick<Outputs, NoInfer<Need>>>): When;
  retries?: number;
  /** Seconds, or like `90s`, `5m` or `2h`. */
  timeout?: number | `${number}${"ms" | "s" | "m" | "h"}`;
}

type ItemOf<Item, Shards> = [Item] extends [never] ? undefined : [Shards] extends [never] ? Item : Item[];

/** The outputs with one more node. A `for_each` gives a list, and a node with a `when` may give nothing. */
type With<Outputs, Name extends string, Output, Item, When> = Outputs & {
  [Key in Name]: ([Item] extends [never] ? Output : Output[]) | ([When] extends [never] ? never : undefined);
};

type Fresh<Name, Outputs> = Name extends keyof Outputs ? (string extends keyof Outputs ? Name : never) : Name;

/** Each method adds a node and returns the same workflow, under a type that knows of it. */
export class Workflow<Outputs = Record<string, unknown>, Inputs = unknown> {
  /** @internal */
  readonly definition: Settings & { nodes: Record<string, object> };

  /** @internal */
  constructor(name: string, settings: Omit<Settings, "name" | "nodes">) {
    this.definition = { name, ...settings, nodes: Object.create(null) };
  }

  /** An agent, which gets the results of its needs. Its output is its answer, or what fits `output_schema`. */
  agent<
    Name extends string,
    Need extends keyof Outputs = never,
    Output = string,
    Item = never,
    Shards extends number = never,
    When extends boolean = never,
  >(
    name: Fresh<Name, Outputs>,
    node: NodeOptions<Inputs, Outputs, Need, Item, Shards, When> &
      AgentParameters & {
        prompt: string | ((context: NodeContext<Inputs, Pick<Outputs, NoInfer<Need>>, ItemOf<Item, Shards>>) => string);
        output_schema?: z.ZodType<Output>;
      },
  ): Workflow<With<Outputs, Name, Output, Item, When>, Inputs> {
    return this.#add(name, node);
  }

  /** Values reach the command through references, such as `{{item}}`, which become environment variables. */
  shell<
    Name extends string,
    Need extends keyof Outputs = never,
    Output = string,
    Item = never,
    Shards extends number = never,
    When extends boolean = never,
  >(
    name: Fresh<Name, Outputs>,
    node: NodeOptions<Inputs, Outputs, Need, Item, Shards, When> & {
      run: string;
      output_schema?: z.ZodType<Output>;
      idempotent?: boolean;
    },
  ): Workflow<With<Outputs, Name, Output, Item, When>, Inputs> {
    return this.#add(name, node);
  }

  /** A plain function, which returns JSON data or nothing. */
  call<
    Name extends string,
    Output,
    Need extends keyof Outputs = never,
    Item = never,
    Shards extends number = never,
    When extends boolean = never,
  >(
    name: Fresh<Name, Outputs>,
    node: NodeOptions<Inputs, Outputs, Need, Item, Shards, When> & {
      run(
        context: NodeContext<Inputs, Pick<Outputs, NoInfer<Need>>, ItemOf<Item, Shards>> & { signal: AbortSignal },
      ): Output;
      /** It may run again after a crash, so its start needs no commit of its own. */
      idempotent?: boolean;
    },
  ): Workflow<With<Outputs, Name, Awaited<Output>, Item, When>, Inputs> {
    return this.#add(name, node);
  }

  #add(name: string, node: object & { output_schema?: z.ZodType }): never {
    const { nodes } = this.definition;
    if (name in nodes) throw new Refusal(`The workflow already has a node named ${name}.`);
    nodes[name] = node.output_schema ? { ...node, output_schema: asJsonSchema(node.output_schema) } : node;
    return this as never;
  }
}

/** An empty workflow to add nodes to, for `session.runWorkflow`. */
export function workflow<Inputs extends Record<string, unknown> = None>(
  name: string,
  settings: WorkflowSettings<Inputs> = {},
): Workflow<None, Inputs> {
  return new Workflow(name, settings);
}

/** An agent node, or just its prompt. */
export type WorkflowStage = string | (AgentParameters & { prompt: string; retries?: number; timeout?: number });

type Texts<Stages> = Workflow<{ [Name in keyof Stages]: string }>;

/** All `branches` run side by side, and the node `combine` gets their results. */
export function fanOutFanIn<Branches extends Record<string, WorkflowStage> & { combine?: never }>(
  branches: Branches,
  combine: WorkflowStage,
): Texts<Branches & { combine: WorkflowStage }> {
  return patterned("fan_out_fan_in", { ...branches, combine }) as never;
}

/** Each stage gets the result of the one before. */
export function pipeline<Stages extends Record<string, WorkflowStage>>(stages: Stages): Texts<Stages> {
  return patterned("pipeline", stages) as never;
}

/** Cuts `items` into shards, runs `scatter` on each as `{{item}}`, and gives `gather` all their results. */
export function scatterGather(options: {
  items: readonly unknown[];
  shards?: number;
  scatter: WorkflowStage;
  gather: WorkflowStage;
}): Workflow<{ scatter: string[]; gather: string }> {
  const { items, shards = DEFAULT_SHARDS, scatter, gather } = options;
  const sharded = { ...nodeOf(scatter), for_each: items, shards };
  return patterned("scatter_gather", { scatter: sharded, gather }) as never;
}

/** The needs are written out, so that a node which is added later changes none of them. */
function patterned(pattern: Pattern, stages: Record<string, WorkflowStage>): Workflow {
  const built = new Workflow(pattern, {});
  const names = Object.keys(stages);
  for (const [index, [name, stage]] of Object.entries(stages).entries()) {
    built.agent(name, { ...nodeOf(stage), needs: needsIn(pattern, names, index) });
  }
  return built;
}

function nodeOf(stage: WorkflowStage): Exclude<WorkflowStage, string> {
  return typeof stage === "string" ? { prompt: stage } : stage;
}
