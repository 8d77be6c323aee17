/** Ask rules. One covers exactly what it would as a deny rule, so the same code matches both. */
import type { Access, Policy, Ruling, Scope } from "../../core/authority.ts";
import { locate } from "../files/locate.ts";
import { parseRule, type Rule } from "./rules.ts";

/** Puts a question before each call that a rule covers and `policy` doesn't refuse. No mode or allow rule answers it. */
export function withAskRules(policy: Policy, texts: readonly string[], denying: (rules: Rule[]) => Policy): Policy {
  const rules = texts.map((text) => parseRule(text, "ask"));
  if (rules.length === 0) return policy;

  async function ruleFor(tool: string, access: Access, scope: Scope): Promise<Rule | undefined> {
    // A search has been asked about as a whole. Of its hits, only those that show a file's text need more.
    const isHit = "found" in access && access.found;
    if (isHit && tool === "find") return undefined;
    const candidates = rules.filter(({ pattern }) => pattern || !isHit);
    const name = access.kind === "network" ? "web_fetch" : tool;
    const verdictOf = async (some: Rule[]) =>
      (await denying(some).rule(name, access, { ...scope, mode: "full", granted: [] })).verdict;
    const verdict = await verdictOf(candidates);
    if (verdict === "allow") return undefined;
    for (const rule of candidates) if ((await verdictOf([rule])) === verdict) return rule;
    return undefined;
  }

  return {
    async rule(tool, access, scope): Promise<Ruling> {
      const ruling = await policy.rule(tool, access, scope);
      const rule = ruling.verdict !== "deny" && (await ruleFor(tool, access, scope));
      if (!rule) return ruling;
      const grant = grantFor(tool, access, scope);
      if (scope.granted.includes(grant)) return ruling;
      const reason = `The ask rule ${rule.text} calls for a decision.`;
      if (ruling.verdict !== "ask") return { verdict: "ask", reason, rules: [grant] };
      return { verdict: "ask", reason: `${ruling.reason} ${reason}`, rules: [...new Set([...ruling.rules, grant])] };
    },
  };
}

function grantFor(tool: string, access: Access, { workspace }: Scope): string {
  switch (access.kind) {
    case "read":
    case "write":
      return `${access.kind === "read" ? "read" : "edit"}(${locate(workspace, access.path).shown})`;
    case "shell":
      return `bash(${access.command.trim()})`;
    case "network":
      return `web_fetch(${access.domain})`;
    case "call":
      return tool;
  }
}
