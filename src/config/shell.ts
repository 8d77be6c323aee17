import { createPolicy } from "../workspace/policy/policy.ts";
import { createShell } from "../workspace/shell/shell.ts";
import type { Setup } from "./setup.ts";

/** The shell and the policy that the settings ask for. The caller disposes of the shell. */
export function openShell({ env, home, settings, sandboxDeny, secrets, clock }: Setup) {
  const shell = createShell({ env, hidden: [home], allow: settings.allow, deny: sandboxDeny, secrets, clock });
  const policy = createPolicy({ ...settings, home, sandboxed: () => shell.sandboxed() });
  return { shell, policy };
}
