/** The kinds of value that settings take. Each reads its typed form, and the text of a flag or a variable. */
import * as z from "zod";
import { messageOf } from "../../core/errors.ts";
import { parseRunner } from "../../core/role.ts";

/** Also as people type them: `500k`, `2M`, `1_000`, `1,000`. */
export function numeric(schema: z.ZodNumber) {
  return z.preprocess((value: number | string) => {
    const typed =
      typeof value === "string" && /^(-?\d*\.?\d+)([km]?)$/i.exec(value.trim().replace(/[_,](?=\d{3})/g, ""));
    return typed ? Number(`${typed[1]}e${{ k: 3, m: 6 }[typed[2]?.toLowerCase() ?? ""] ?? 0}`) : value;
  }, schema);
}

export function choice<const Values extends readonly string[]>(values: Values) {
  return z.preprocess(
    (value: Values[number]) => String(value).trim().toLowerCase(),
    z.enum(values, `must be one of ${values.join(", ")}`),
  );
}

export const count = (least: number) => numeric(z.int("must be a whole number").min(least, `must be ${least} or more`));
export const amount = numeric(z.number("must be a number").positive("must be more than 0"));
export const text = z.string().trim().min(1, "must not be empty");
export const onOff = z.union([z.boolean(), z.stringbool()], "must be true or false");
/** In one string, commas outside brackets part the rules. */
export const rules = z.preprocess(
  (value: string | string[]) => (typeof value === "string" ? value.split(/,(?![^(]*\))/) : value),
  z.array(text),
);

export const runner = text.transform((value, { addIssue }) => {
  try {
    const { kind } = parseRunner(value);
    return kind === "acp" ? value : kind;
  } catch (error) {
    addIssue(messageOf(error).replace(/\.$/, ""));
    return z.NEVER;
  }
});
