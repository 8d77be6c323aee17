import type { Plan } from "./plan.ts";

/** Agents are boxes and commands are framed boxes. A dotted arrow leads to a node with a `when`. */
export function mermaidOf({ nodes }: Plan): string {
  // A name such as `end` is a keyword to Mermaid.
  const ids = new Map([...nodes.keys()].map((name, index) => [name, `n${index}`]));
  const lines = ["flowchart TD"];
  for (const { name, spec } of nodes.values()) {
    const label = spec.for_each ? `"${name} (${spec.shards ? `${spec.shards} shards` : "for each"})"` : `"${name}"`;
    lines.push(`  ${ids.get(name)}${spec.run ? `[[${label}]]` : `[${label}]`}`);
  }
  for (const { name, spec, after } of nodes.values()) {
    for (const need of after) lines.push(`  ${ids.get(need)} ${spec.when ? "-.->" : "-->"} ${ids.get(name)}`);
  }
  return lines.join("\n");
}
