/** The kinds of value that users write. Each reads its typed form, and the text of a flag, a variable or a file. */
import * as z from "zod";
import { messageOf } from "./errors.ts";
import { parseRunner } from "./role.ts";

const MULTIPLES = { "": 1, k: 1e3, m: 1e6 };
const SECONDS = { "": 1, ms: 0.001, "s|secs?|seconds?": 1, "m|mins?|minutes?": 60, "h|hrs?|hours?": 3600 };

/** A comma counts only between thousands, since `0,500` may be a half. */
const QUANTITY = /^([-+]?(?:[1-9]\d{0,2}(?:[,\s]\d{3})+|\d+(?:_\d+)*|(?=\.))(?:\.\d+)?(?:e[-+]?\d+)?)\s?([a-z]*)$/;

/** Also as people type them: `1_000`, `1,000`, or with a unit, as in `500k`. The keys of `units` are patterns. */
export function numeric(schema: z.ZodNumber, units: Record<string, number> = MULTIPLES) {
  return z.preprocess((value: number | string) => {
    if (typeof value !== "string") return value;
    const [, digits, unit = ""] = QUANTITY.exec(value.trim().toLowerCase()) ?? [];
    const [, size] = Object.entries(units).find(([names]) => new RegExp(`^(${names})$`).test(unit)) ?? [];
    // Rounded, since 4.1 * 1e6 is not a whole number.
    return digits && size ? Number((Number(digits.replace(/[\s,_]/g, "")) * size).toPrecision(15)) : value;
  }, schema);
}

export function choice<const Values extends readonly string[]>(values: Values) {
  return z.preprocess(
    (value: Values[number]) => String(value).trim().toLowerCase(),
    z.enum(values, `must be one of ${values.join(", ")}`),
  );
}

export const count = (least: number, most = Number.MAX_SAFE_INTEGER) =>
  numeric(z.int("must be a whole number").min(least, `must be ${least} or more`).max(most, `must be ${most} or less`));
export const amount = numeric(z.number("must be a number").positive("must be more than 0"));
export const seconds = numeric(
  z.number("must be seconds, or a time such as 5m").positive("must be more than 0"),
  SECONDS,
);
export const text = z.string("must be text").trim().min(1, "must not be empty");
/** Unlike `text`, it keeps its spaces. */
export const someText = z.string("must be text").regex(/\S/, "must not be empty");
const words = z.string().transform((value) => value.split(/[\s,]+/).filter(Boolean));
export const nameList = z.union([z.array(z.string()), words], "must be a list of names");
/** YAML reads the commands `true` and `false` as booleans. */
export const shellCommand = z.union([someText, z.boolean().transform(String)], "must be a shell command");
export const onOff = z.preprocess(
  (value: boolean | string) => z.stringbool().safeParse(String(value).trim()).data ?? value,
  z.boolean("must be true or false"),
);
/** In one string, commas outside brackets separate the rules. */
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

export function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** `maxTurns`, `max_turns` and `Max-Turns` are one word. */
export function plain(word: string): string {
  return word.toLowerCase().replace(/[\s_-]/g, "");
}
