/** References such as `scan.files`, in prompts, commands and conditions. */
import { Refusal } from "../../core/errors.ts";
import type { Scope } from "./definition.ts";

const REFERENCE = String.raw`[\p{L}\p{N}_][\p{L}\p{N}_-]*(?:\.[\p{L}\p{N}_-]+)*`;
const PLACEHOLDER = new RegExp(String.raw`(\\?)\{\{ *(${REFERENCE}) *\}\}`, "gu");
const CONDITION = new RegExp(
  String.raw`^(not +|! *)?(${REFERENCE})(?: *(==|!=|>=|<=|>|<) *("[^"]*"|'[^']*'|[^\s"'=]+))?$`,
  "u",
);
/** A here-document, an escape, a comment or a quoted string; or else a run of other text. */
const SHELL_TOKEN =
  /(?<!<)<<-? *(["'\\]?)(\w+)["']?(.*)(\n[\s\S]*?^\t*\2$)|\\[^{]|(?<=^|\s)#.*|"(?:\\[\s\S]|[^"\\])*"|'[^']*'|\\?[^\\#"'<]+/gm;

export function referencesIn(template: string): string[] {
  return [...template.matchAll(PLACEHOLDER)].flatMap(([, escaped, reference = ""]) => (escaped ? [] : [reference]));
}

/** `for_each` and `when` need no braces, but may have them. */
export function withoutBraces(expression: string): string {
  return expression
    .replace(PLACEHOLDER, "$2")
    .replace(/^\s*\{\{|\}\}\s*$/g, "")
    .trim();
}

export function valueAt(reference: string, { inputs, needs, item }: Scope): unknown {
  const [first = "", ...fields] = reference.split(".");
  if (first !== "inputs" && first !== "item" && !Object.hasOwn(needs, first)) {
    throw new Refusal(`${first} has no output: it gave none, printed over 4 MiB, or was taken as done.`);
  }
  let value = first === "inputs" ? inputs : first === "item" ? item : needs[first];
  // A node that its `when` skipped has no output, and reads as empty.
  if (value === undefined) return null;
  for (const field of fields) value = Object.hasOwn(Object(value), field) ? Object(value)[field] : undefined;
  return value;
}

export function valueAsText(value: unknown): string {
  return typeof value === "string" ? value : value === null ? "" : (JSON.stringify(value) ?? "");
}

export function fillText(template: string, scope: Scope): string {
  return fill(template, (reference) => textAt(reference, scope));
}

/** Each reference becomes a variable, so the shell never parses a value. */
export function fillCommand(template: string, scope: Scope): { command: string; env: Record<string, string> } {
  const env: Record<string, string> = scope.item === undefined ? {} : { FLOW_ITEM: valueAsText(scope.item) };
  const variable = (reference: string) => {
    const value = textAt(reference, scope);
    let name = `FLOW_${reference.toUpperCase().replace(/\W/g, "_")}`;
    while ((env[name] ?? value) !== value) name += "_";
    env[name] = value;
    // This form is one whole word whether or not it stands in double quotes or a here-document.
    return `\${${name}+"$${name}"}`;
  };
  return { command: fillShell(template, variable), env };
}

/** Throws where the shell would take a variable for plain text. */
export function fillShell(template: string, variable: (reference: string) => string): string {
  return template.replace(SHELL_TOKEN, (token, quote, end, rest = "", body?: string) => {
    if (body === undefined) return fill(token, (name) => (token[0] === "'" ? `'${variable(name)}'` : variable(name)));
    const [reference] = quote ? referencesIn(body) : [];
    if (reference) throw new Refusal(`{{${reference}}} can't reach a quoted here-document. Write <<${end}.`);
    return token.slice(0, -(rest + body).length) + fillShell(rest, variable) + fill(body, variable);
  });
}

export interface Condition {
  reference: string;
  holds(value: unknown): boolean;
}

export function parseCondition(expression: string): Condition | undefined {
  const [, negated, reference, operator, literal = ""] = CONDITION.exec(withoutBraces(expression)) ?? [];
  if (!reference) return undefined;
  const other = literal.replace(/^(["'])(.*)\1$/, "$2");
  const test = (value: unknown): boolean => {
    const text = valueAsText(value).trim();
    if (!operator) return !["", "false", "0", "[]"].includes(text);
    if (operator === "==" || operator === "!=") return (text === other) === (operator === "==");
    const difference = Number(text || Number.NaN) - Number(other);
    if (Number.isNaN(difference)) throw new Refusal(`when: can't compare ${JSON.stringify(text)} with ${other}.`);
    return difference === 0 ? operator.endsWith("=") : difference > 0 === operator.startsWith(">");
  };
  return { reference, holds: (value) => test(value) === !negated };
}

function fill(template: string, replace: (reference: string) => string): string {
  return template.replace(PLACEHOLDER, (whole, escaped, reference) => (escaped ? whole.slice(1) : replace(reference)));
}

function textAt(reference: string, scope: Scope): string {
  const value = valueAt(reference, scope);
  if (value === undefined) throw new Refusal(`{{${reference}}} has no value.`);
  return valueAsText(value);
}
