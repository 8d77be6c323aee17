/** Checking goes on past a fault, so that one run reports them all. */
import type * as z from "zod";
import { messageOf, Refusal } from "../../core/errors.ts";
import { didYouMean } from "../../core/nearest.ts";
import { brief, someOf } from "../../core/text.ts";
import { isMap } from "../../core/values.ts";

const MOST_FAULTS = 200;

/** The keys that lead to a value. */
export type KeyPath = (string | number)[];

export class Faults {
  readonly #found: { place: KeyPath; message: string }[] = [];
  readonly #file: string;
  readonly #lineOf?: (place: KeyPath) => number;

  constructor(file: string, lineOf?: (place: KeyPath) => number) {
    this.#file = file;
    this.#lineOf = lineOf;
  }

  add(place: KeyPath, message: string): void {
    const subject = place[0] === "nodes" && place.length > 1 ? `${brief(String(place[1]))}: ` : "";
    this.#found.push({ place, message: subject + message });
    if (this.#found.length >= MOST_FAULTS) this.throwIfAny();
  }

  unknown(place: KeyPath, kind: string, name: string, known: Iterable<string>): void {
    const names = [...known];
    const advice = didYouMean(name, names, names.length ? `Choose from: ${someOf(names, 24)}.` : "");
    this.add(place, `There is no ${kind} ${JSON.stringify(brief(name))}. ${advice}`.trim());
  }

  attempt(place: KeyPath, check: () => unknown): void {
    try {
      check();
    } catch (error) {
      this.add(place, messageOf(error).replace(/\n(- )?/g, " "));
    }
  }

  /** The values that fit their keys. Under the `computed` ones, functions pass too. */
  parse(
    place: KeyPath,
    value: Record<string, unknown>,
    keys: Record<string, z.ZodType>,
    computed: readonly string[] = [],
  ): object {
    const values: Record<string, unknown> = {};
    for (const key of Object.keys(value)) {
      const given = value[key];
      if (!Object.hasOwn(keys, key)) this.unknown([...place, key], "key", key, Object.keys(keys));
      else if (typeof given === "function" && computed.includes(key)) values[key] = given;
      else if (given !== undefined && given !== null) {
        const { data, error } = keys[key]?.safeParse(given) ?? {};
        const advice = isMap(given) ? " In YAML, put quotes around text that begins with {{." : "";
        if (error) this.add([...place, key], `${key} ${error.issues[0]?.message}.${advice}`);
        else values[key] = data;
      }
    }
    return values;
  }

  throwIfAny(): void {
    if (this.#found.length === 0) return;
    const lines = this.#found
      .map(({ place, message }) => ({ line: this.#lineOf?.(place) ?? 0, message }))
      .sort((a, b) => a.line - b.line)
      .map(({ line, message }) => `${this.#file}${line ? `:${line}` : ""}: ${message}`);
    if (lines.length >= MOST_FAULTS) lines.push(`Checking stopped after ${MOST_FAULTS} faults.`);
    throw new Refusal(lines.join("\n"));
  }
}
