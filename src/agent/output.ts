/** Checks answers against an output schema. */
import type { JSONSchema7, JSONSchema7Definition } from "@ai-sdk/provider";
import { type Schema, Validator } from "@cfworker/json-schema";
import { messageOf, Refusal } from "../core/errors.ts";
import { someOf } from "../core/text.ts";

const TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"];

/** Refuses a schema that no answer could fit, before an agent is paid to find that out. */
export function checkSchema(schema: JSONSchema7): void {
  try {
    if (typeof schema !== "object" || Array.isArray(schema)) throw new Error("it is not an object");
    const unknown = typesIn(schema).find((type) => !TYPES.includes(type));
    if (unknown) throw new Error(`the type ${JSON.stringify(unknown)} is none of ${TYPES.join(", ")}`);
    validatorOf(schema).validate({});
  } catch (error) {
    throw new Refusal(`output_schema must be a JSON Schema: ${messageOf(error).split("\n")[0]}`);
  }
}

function typesIn(schema: JSONSchema7Definition): string[] {
  if (typeof schema !== "object") return [];
  const { type = [], properties = {}, items = [] } = schema;
  return [type, ...[items, Object.values(properties)].flat().map(typesIn)].flat();
}

/** The latest answer that fits, so that a later "noted" doesn't replace it. If none fits, the last one's fault. */
export function findOutput(
  answers: string[],
  schema: JSONSchema7,
): { text: string; output: unknown } | { fault: string } {
  const readings = answers.map((answer) => read(answer, schema));
  return readings.findLast((reading) => "output" in reading) ?? readings.at(-1) ?? { fault: "There is no answer." };
}

function read(answer: string, schema: JSONSchema7): ReturnType<typeof findOutput> {
  const text = lastFenced(answer) ?? answer;
  let output: unknown;
  try {
    output = JSON.parse(text);
  } catch (error) {
    return { fault: `It is not JSON: ${messageOf(error)}` };
  }
  const { valid, errors } = validatorOf(schema).validate(output);
  const faults = errors.map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`);
  return valid ? { text, output } : { fault: someOf(faults, 8) };
}

/** The last fenced block, since models often fence their JSON and write something before it. */
function lastFenced(answer: string): string | undefined {
  const blocks = answer.split(/```\w*[ \t]*$/m).filter((_, index) => index % 2 === 1);
  return blocks.at(-1)?.trim();
}

function validatorOf(schema: JSONSchema7): Validator {
  // The validator writes into the schema.
  return new Validator(structuredClone(schema) as Schema, "2020-12", false);
}
