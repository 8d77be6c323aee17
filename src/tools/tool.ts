import type { JSONSchema7, JSONSchema7Definition } from "@ai-sdk/provider";
import * as z from "zod";
import { Refusal } from "../core/errors.ts";
import { nearest } from "../core/nearest.ts";
import { brief } from "../core/text.ts";
import type { Tool } from "../core/tool.ts";

const MOST_FAULTS = 8;
/** A repair may uncover another: a list sent as a string, with numbers as strings in it. */
const REPAIR_ROUNDS = 3;

type Issue = z.core.$ZodIssue;

export interface ToolDefinition<Schema extends z.ZodType>
  extends Omit<Tool<z.output<Schema>>, "inputSchema" | "parse"> {
  input: Schema;
}

/** One schema gives a tool its input type, its validation and what the model sees. */
export function tool<Schema extends z.ZodType>({ input, ...rest }: ToolDefinition<Schema>): Tool<z.output<Schema>> {
  const inputSchema = jsonSchemaOf(input);
  return {
    ...rest,
    inputSchema,
    repaired: (value) => parseLeniently(input, value).read,
    parse(value) {
      const { parsed, read } = parseLeniently(input, value);
      const faults = [...unknownParameters(read, inputSchema), ...(parsed.error?.issues.map(faultOf) ?? [])];
      if (parsed.success && faults.length === 0) return parsed.data;
      throw new Refusal(
        `${faults.slice(0, MOST_FAULTS).join(" ")} Call it as ${rest.name}(${signatureOf(inputSchema)}).`,
      );
    },
  };
}

/** Only what the schema rejects is repaired, and in a copy, since the original stays in the history. */
function parseLeniently<Schema extends z.ZodType>(schema: Schema, value: unknown) {
  for (let read = value, round = 0; ; round++) {
    const parsed = schema.safeParse(read, { reportInput: true });
    if (parsed.success || round === REPAIR_ROUNDS) return { parsed, read };
    read = structuredClone(read);
    for (const issue of parsed.error.issues) repair(read, issue);
  }
}

function repair(input: unknown, issue: Issue): void {
  const holder = issue.path.slice(0, -1).reduce((inner, key) => inner?.[key], Object(input));
  const key = issue.path.at(-1);
  if (key === undefined || typeof holder !== "object" || holder === null) return;
  const value: unknown = holder[key];
  // Models often send null for a parameter that they mean to leave out.
  if (value === null) delete holder[key];
  else if (typeof value === "string" && issue.code === "invalid_type") holder[key] = unquote(value, issue.expected);
}

/** Reads a string as the expected type. Returns it unchanged if it can't be read that way. */
function unquote(text: string, type: string): unknown {
  try {
    const value: unknown = JSON.parse(type === "boolean" ? text.toLowerCase() : text);
    if (value !== null && (Array.isArray(value) ? "array" : typeof value) === type) return value;
  } catch {}
  return type === "array" && /^\s*[^\s[]/.test(text) ? [text] : text;
}

/** A schema would drop these in silence, and the call would do something other than what was meant. */
function unknownParameters(value: unknown, schema: JSONSchema7Definition | undefined, at = ""): string[] {
  if (typeof value !== "object" || value === null || typeof schema !== "object") return [];
  const { properties, additionalProperties, items } = schema;
  if (Array.isArray(value)) {
    return Array.isArray(items) ? [] : value.flatMap((item, index) => unknownParameters(item, items, `${at}${index}.`));
  }
  if (!properties) return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    if (Object.hasOwn(properties, key)) return unknownParameters(inner, properties[key], `${at}${key}.`);
    if (inner == null || additionalProperties !== undefined) return [];
    const unused = Object.keys(properties).filter((name) => !(name in value));
    const [guess] = nearest(key, unused, 1);
    return `There is no parameter ${JSON.stringify(at + brief(key))}${guess ? `: use ${guess}` : ""}.`;
  });
}

function faultOf(issue: Issue): string {
  const name = issue.path.join(".");
  if (name && issue.code === "invalid_type" && issue.input === undefined) return `${name} is missing.`;
  return `${[name, issue.message].filter(Boolean).join(": ")}.`;
}

/** Every request carries this, so it leaves out what tells a model nothing. */
export function jsonSchemaOf(input: z.ZodType): JSONSchema7 {
  const { $schema: _, ...schema } = z.toJSONSchema(input, {
    io: "input",
    target: "draft-7",
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });
  return schema as JSONSchema7;
}

function signatureOf({ properties = {}, required = [] }: JSONSchema7): string {
  return Object.keys(properties)
    .map((name) => (required.includes(name) ? name : `${name}?`))
    .join(", ");
}
