import type { Access, Policy, Ruling, Scope } from "../../core/authority.ts";
import { withAskRules } from "./asking.ts";
import { ruleOnFile } from "./files.ts";
import { normalDomain, parseRule, type Rule } from "./rules.ts";
import { ALLOW, ask, deniedBy, deniedReadOnly, type Rules } from "./ruling.ts";
import { ruleOnShell } from "./shell.ts";

export interface PolicyOptions {
  allow: readonly string[];
  ask?: readonly string[];
  deny: readonly string[];
  /** Covey's data folder. Its config and journals are guarded even where the workspace contains it. */
  home?: string;
  /** Whether shell commands run in a sandbox. Called only where the answer matters. */
  sandboxed: () => Promise<boolean>;
}

/**
 * Deny rules come first, then ask rules, then the mode. Allow rules and grants only answer what the mode would ask.
 * Without ask rules, only rulings on shell commands are asynchronous. Throws a `Refusal` for a malformed rule.
 */
export function createPolicy({ allow, ask = [], deny, home, sandboxed }: PolicyOptions): Policy {
  const rules: Rules = {
    allow: allow.map((rule) => parseRule(rule, "allow")),
    deny: deny.map((rule) => parseRule(rule, "deny")),
    home,
  };
  return withAskRules(policyOf(rules, sandboxed), ask, (deny) => policyOf({ allow: [], deny }, sandboxed));
}

function policyOf(rules: Rules, sandboxed: PolicyOptions["sandboxed"]): Policy {
  return {
    rule(tool, access, scope) {
      const name = tool.toLowerCase();
      const denial = rules.deny.find((rule) => coversTool(rule, name));
      if (denial) return deniedBy(denial, `the tool ${tool}`);
      switch (access.kind) {
        case "read":
        case "write":
          return ruleOnFile(name, access, scope, rules);
        case "shell":
          return ruleOnShell(access, scope, rules, sandboxed);
        case "network":
          return ruleOnDomain(normalDomain(access.domain), scope, rules);
        case "call":
          return ruleOnCall(tool, access, scope, rules);
      }
    },
  };
}

function coversTool(rule: Rule, name: string): boolean {
  return rule.pattern === undefined && rule.names(name);
}

/** `web_fetch` rules govern all network access, that of the sandbox too. */
function ruleOnDomain(domain: string, scope: Scope, { allow, deny }: Rules): Ruling {
  const covers = (rule: Rule) => rule.names("web_fetch") && rule.matches(domain, scope.workspace.root);
  const denial = deny.find(covers);
  if (denial) return deniedBy(denial, `connecting to ${domain}`);
  if (scope.mode === "full" || allow.some(covers)) return ALLOW;
  return ask(scope, `Connects to ${domain}.`, `web_fetch(${domain})`);
}

function ruleOnCall(tool: string, call: Extract<Access, { kind: "call" }>, scope: Scope, { allow }: Rules): Ruling {
  const { mode } = scope;
  if (mode === "read-only" && call.mutates) return deniedReadOnly(`${tool}, which may change things`);
  const asks = mode !== "full" && (call.ask !== undefined || (mode === "ask" && call.mutates));
  if (!asks || allow.some((rule) => coversTool(rule, tool.toLowerCase()))) return ALLOW;
  return ask(scope, call.ask || `Calls ${tool}, which may change things.`, tool);
}
