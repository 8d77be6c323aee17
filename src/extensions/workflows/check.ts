/** All that can be known to be wrong with a node before a token is spent. */

import type { JSONSchema7 } from "@ai-sdk/provider";
import { checkSchema } from "../../agent/output.ts";
import { Refusal } from "../../core/errors.ts";
import type { Role } from "../../core/role.ts";
import { NO_CHECK } from "../../core/spawn.ts";
import { isMap } from "../../core/values.ts";
import { AGENT_KEYS, COMPUTED, NODE_KEYS, type NodeSpec } from "./definition.ts";
import type { Faults, KeyPath } from "./faults.ts";
import type { Node } from "./plan.ts";
import { fillShell, parseCondition, referencesIn, withoutBraces } from "./references.ts";

/** What the session offers. Each method throws if it doesn't have what is named. */
export interface Catalog {
  role(name: string): Role;
  model(name: string, role?: Role): unknown;
  tools(role: Role, names: string[]): unknown;
  /** Whoever starts the workflow may run no commands. */
  withoutShell?: boolean;
  /** No agent that it could start may run commands either, so `check` is refused. */
  withoutChecks?: boolean;
}

const NAME = /^(?!(\d+|inputs|item|__proto__)$)[\p{L}\p{N}_][\p{L}\p{N}_-]{0,47}$/u;

const TEMPLATES = ["prompt", "run", "check"] as const;

const NO_SHELL = "You have no shell, so run is refused. Give the command to an agent, in its prompt or check.";

export function checkName(name: string): void {
  if (NAME.test(name)) return;
  throw new Refusal("A node's name has up to 48 letters, digits, _ and -, and is not a number, inputs or item.");
}

export function checkNode(name: string, given: unknown, catalog: Catalog, faults: Faults): NodeSpec {
  const place = ["nodes", name];
  faults.attempt(place, () => checkName(name));
  const keys = isMap(given) ? given : {};
  const spec: NodeSpec = faults.parse(place, keys, NODE_KEYS, COMPUTED);
  const { run, model, tools, output_schema } = spec;
  if (((keys.prompt ?? null) === null) === ((keys.run ?? null) === null)) {
    faults.add(place, "A node needs either prompt, for an agent, or run, for a command.");
  } else if (run) {
    for (const key of Object.keys(spec).filter((each) => each in AGENT_KEYS)) {
      faults.add([...place, key], `${key} is for an agent, and this node has run.`);
    }
    if (catalog.withoutShell) faults.add([...place, "run"], NO_SHELL);
  } else {
    let role: Role | undefined;
    faults.attempt([...place, "agent_type"], () => (role = catalog.role(spec.agent_type ?? "default")));
    if (model) faults.attempt([...place, "model"], () => catalog.model(model, role));
    if (tools) faults.attempt([...place, "tools"], () => role && catalog.tools(role, tools));
    if (spec.check && catalog.withoutChecks) faults.add([...place, "check"], NO_CHECK);
    if (spec.merge && !keys.isolation && !role?.isolation) {
      faults.add([...place, "merge"], "merge needs isolation: worktree.");
    }
  }
  if (output_schema) faults.attempt([...place, "output_schema"], () => checkSchema(output_schema));
  if (spec.shards && !keys.for_each) faults.add([...place, "shards"], "shards needs for_each.");
  return spec;
}

/** Returns the nodes that must end before this one starts. */
export function checkReferences(node: Node, nodes: Map<string, Node>, inputs: object, faults: Faults): string[] {
  const { name, spec, needs } = node;
  const after = needs.filter((need, index) => {
    if (!nodes.has(need)) faults.unknown(["nodes", name, "needs", index], "node", need, nodes.keys());
    return nodes.has(need);
  });
  const references = referencesOf(node, faults);
  for (const { key, reference } of references) {
    const place: KeyPath = ["nodes", name, key];
    const [first = "", field] = reference.split(".");
    const source = nodes.get(first)?.spec;
    if (reference.split(".").includes("")) faults.add(place, `${JSON.stringify(reference)} has a dot too many.`);
    else if (first === "item") {
      if (!spec.for_each) faults.add(place, "item needs for_each.");
      else if (key === "when" || key === "for_each") faults.add(place, `${key} can't use item.`);
    } else if (first === "inputs") {
      if (field && !Object.hasOwn(inputs, field)) faults.unknown(place, "input", field, Object.keys(inputs));
    } else if (source) {
      after.push(first);
      checkField(place, first, source, field, faults);
    } else if (Object.hasOwn(inputs, first)) faults.add(place, `${first} is an input, so write inputs.${first}.`);
    else faults.unknown(place, "node", first, [...nodes.keys(), "inputs", "item"]);
  }
  return references.length > 0 ? [...new Set(after)] : after;
}

function referencesOf({ name, spec }: Node, faults: Faults): { key: keyof NodeSpec; reference: string }[] {
  const found: ReturnType<typeof referencesOf> = [];
  for (const key of TEMPLATES) {
    const template = spec[key];
    if (typeof template !== "string") continue;
    for (const reference of referencesIn(template)) found.push({ key, reference });
    if (key !== "prompt") faults.attempt(["nodes", name, key], () => fillShell(template, String));
  }
  if (typeof spec.for_each === "string") found.push({ key: "for_each", reference: withoutBraces(spec.for_each) });
  if (typeof spec.when === "string") {
    const condition = parseCondition(spec.when);
    if (condition) found.push({ key: "when", reference: condition.reference });
    else faults.add(["nodes", name, "when"], 'when must be like a.ok, not a.ok, a.grade == "b" or a.count > 0.');
  }
  return found;
}

function checkField(place: KeyPath, name: string, source: NodeSpec, field: string | undefined, faults: Faults): void {
  if (source.for_each) {
    if (field && !/^(\d+|length)$/.test(field))
      faults.add(place, `The output of ${name} is a list, one entry an element.`);
  } else if (source.output_schema) {
    const { properties } = source.output_schema as JSONSchema7;
    if (field && properties && !Object.hasOwn(properties, field)) {
      faults.unknown(place, `field of ${name}'s output named`, field, Object.keys(properties));
    }
  } else if (typeof source.run !== "function" && (field || (source.prompt && place.at(-1) === "for_each"))) {
    const whole = field ? `Write ${name} for all of it, or give` : "Give";
    faults.add(place, `The output of ${name} is plain text. ${whole} that node an output_schema.`);
  }
}
