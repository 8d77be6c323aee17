// The AI SDK's types need these and don't install them, so Covey does.
import type { JSONSchema7 } from "json-schema";
import * as z from "zod";
import { messageOf, Refusal } from "../core/errors.ts";

/** A program may give a zod schema for an output. The journal and the model get JSON Schema. */
export function asJsonSchema(schema: JSONSchema7 | z.ZodType | undefined): JSONSchema7 | undefined {
  if (!isZod(schema)) return schema;
  try {
    const { $schema: _, ...rest } = z.toJSONSchema(schema);
    return rest as JSONSchema7;
  } catch (error) {
    throw new Refusal(`An output's schema must be of zod 4, and describe plain JSON: ${messageOf(error)}.`);
  }
}

function isZod(schema: unknown): schema is z.ZodType {
  return typeof Object(schema).safeParse === "function";
}
