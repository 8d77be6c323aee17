/** Workflow files, in YAML or JSON. */
import { existsSync } from "node:fs";
import { parse } from "node:path";
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import { messageOf, Refusal } from "../../core/errors.ts";
import { readText } from "../../roles/files.ts";
import { Faults, type KeyPath } from "./faults.ts";
import { type Plan, type PlanOptions, planOf } from "./plan.ts";

const MOST_MEBIBYTES = 8;
const MOST_ALIASES = 10_000;

/** A code fence around a workflow. Its line ends stay when it is removed, so that line numbers hold. */
const FENCED = /^(\s*)```\w*(\n.*)```\s*$/s;

/** `shown` names the file in messages. */
export function readPlan(file: string, options: PlanOptions, shown = file): Plan {
  if (!existsSync(file)) throw new Refusal(`There is no workflow file ${shown}.`);
  let text: string;
  try {
    text = readText(file, MOST_MEBIBYTES);
  } catch (error) {
    throw new Refusal(`${shown}: ${messageOf(error)}`);
  }
  return { ...parsePlan(text, { name: parse(file).name, ...options }, shown), file };
}

export function parsePlan(text: string, options: PlanOptions, shown = "workflow"): Plan {
  const lineCounter = new LineCounter();
  // The parser's own search for duplicate keys is quadratic.
  const parsing = { lineCounter, uniqueKeys: false, merge: true, prettyErrors: false, logLevel: "error" } as const;
  const document = parseDocument(text.replace(/\r\n?/g, "\n").replace(FENCED, "$1$2"), parsing);
  const lineAt = (offset = 0) => lineCounter.linePos(offset).line;
  // A place is a path of keys or, for the faults that are found here, an offset.
  const faults = new Faults(shown, (place) =>
    lineAt(typeof place[0] === "number" ? place[0] : offsetOf(document, place)),
  );
  // Later errors of syntax mostly follow from the first.
  for (const { pos, message } of document.errors.slice(0, 1)) {
    const hint = /(^ *|:)\u00a0/m.test(text) ? " The file has no-break spaces, which YAML takes for text." : "";
    faults.add([pos[0]], `This is not valid YAML or JSON: ${message}.${hint}`);
  }
  faults.throwIfAny();

  let definition: unknown;
  try {
    definition = document.toJS({ maxAliasCount: MOST_ALIASES });
    // An anchor that contains itself could not be stored.
    JSON.stringify(definition);
  } catch (error) {
    throw new Refusal(`${shown}: ${messageOf(error).split("\n")[0]}`);
  }
  visit(document, {
    Map(_, { items }) {
      const seen = new Map<unknown, number | undefined>();
      for (const { value, range } of items.map(({ key }) => key).filter(isScalar)) {
        if (!seen.has(value)) seen.set(value, range?.[0]);
        else
          faults.add(
            [range?.[0] ?? 0],
            `Duplicate key ${JSON.stringify(value)}, first on line ${lineAt(seen.get(value))}.`,
          );
      }
    },
  });
  return planOf(definition, options, faults);
}

/** The offset of the value at `place`, or of its nearest ancestor that the file has. */
function offsetOf(document: Document, place: KeyPath): number | undefined {
  let node: unknown = document.contents;
  let mark = node;
  for (const step of place) {
    const pair = isMap(node)
      ? node.items.findLast(({ key }) => isScalar(key) && String(key.value) === step)
      : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    mark = pair?.key ?? node ?? mark;
  }
  return isNode(mark) ? mark.range?.[0] : undefined;
}
