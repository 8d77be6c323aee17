import type { JSONSchema7 } from "@ai-sdk/provider";
import * as z from "zod";
import { Refusal } from "../core/errors.ts";
import type { Tool } from "../core/tool.ts";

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
    parse(value) {
      const parsed = input.safeParse(value);
      if (parsed.success) return parsed.data;
      // Models often send null for a parameter that they mean to leave out.
      const lenient = input.safeParse(Object.fromEntries(Object.entries(Object(value)).filter(([, v]) => v !== null)));
      if (lenient.success) return lenient.data;
      const faults = lenient.error.issues.map(({ path, message }) =>
        [path.join("."), message].filter(Boolean).join(": "),
      );
      throw new Refusal(`${faults.join("; ")}. Call it as ${rest.name}(${signatureOf(inputSchema)}).`);
    },
  };
}

/** Every request carries this, so it leaves out what tells a model nothing. */
function jsonSchemaOf(input: z.ZodType): JSONSchema7 {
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
