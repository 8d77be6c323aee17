import type { Ruling, Scope } from "../../core/authority.ts";
import { shellQuoted } from "../shell/process.ts";
import type { Rule } from "./rules.ts";

export interface Rules {
  allow: Rule[];
  deny: Rule[];
  home?: string;
}

export const ALLOW: Ruling = { verdict: "allow" };

export function deniedBy(rule: Rule, what: string): Ruling {
  return { verdict: "deny", reason: `The deny rule ${rule.text} forbids ${what}. Don't try another way to do it.` };
}

export function deniedReadOnly(what: string): Ruling {
  return { verdict: "deny", reason: `The read-only permission mode forbids ${what}.` };
}

/**
 * Asks, unless the user has said yes to the same question. A grant is compared as text and is never a pattern,
 * so a `*` in it widens nothing. `allowRule` is the rule to suggest as a flag.
 */
export function ask({ granted }: Scope, reason: string, grant: string, allowRule = grant): Ruling {
  if (granted.includes(grant)) return ALLOW;
  return { verdict: "ask", reason, rules: [grant], flag: `--allow ${shellQuoted(allowRule)}` };
}
