import { Refusal } from "./errors.ts";
import { didYouMean } from "./nearest.ts";

/** In plain JavaScript a misspelt option would be dropped, and with it a limit, an order or a need for approval. */
export function checkKeys<Options extends object>(
  method: string,
  given: Options,
  keys: readonly (keyof Options & string)[],
): void {
  if (typeof given !== "object" || given === null) throw new Refusal(`${method} takes { ${keys.join(", ")} }.`);
  const unknown = Object.keys(given).find((key) => !(keys as readonly string[]).includes(key));
  if (unknown === undefined) return;
  const advice = didYouMean(unknown, keys, `Its options are: ${keys.join(", ")}.`);
  throw new Refusal(`${method} has no option ${unknown}. ${advice}`);
}
