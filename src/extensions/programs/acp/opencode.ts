/** Left alone, opencode acts without asking. These settings make it put every call to Covey. */
import type { Environment } from "../../../core/shell.ts";
import type { Invocation } from "../adapter.ts";
import { allows } from "../fit.ts";

/** Its permissions, with the abilities that each needs. */
const NEEDS = {
  read: ["read"],
  grep: ["grep"],
  glob: ["find"],
  edit: ["edit", "write"],
  bash: ["bash"],
  webfetch: ["web_fetch"],
};

export function opencodeEnvironment({ restrictions, env }: Invocation): Environment {
  const asked = Object.entries(NEEDS).filter(([, needs]) => needs.every((ability) => allows(restrictions, ability)));
  const isFree = restrictions.mode === "full";
  const permission = {
    "*": "deny",
    todowrite: "allow",
    external_directory: isFree ? "allow" : "ask",
    ...Object.fromEntries(asked.map(([name]) => [name, "ask"])),
  };
  const given = JSON.parse(env.OPENCODE_CONFIG_CONTENT || "{}");
  const config = {
    ...given,
    // An agent's rules come after all others, so no config file loosens them.
    agent: { covey: { mode: "primary", permission } },
    default_agent: "covey",
    experimental: { ...given.experimental, continue_loop_on_deny: true },
    ...(!isFree && { formatter: false, lsp: false }),
  };
  // A project's config, plugins, formatters and language servers all start programs unasked.
  const confined = { OPENCODE_DISABLE_PROJECT_CONFIG: "1", OPENCODE_PURE: "1" };
  return { OPENCODE_CONFIG_CONTENT: JSON.stringify(config), ...(!isFree && confined) };
}
