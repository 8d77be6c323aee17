import { existsSync } from "node:fs";
import type { Access } from "../../core/authority.ts";
import { Refusal } from "../../core/errors.ts";
import type { ToolContext } from "../../core/tool.ts";

/** An agent's path looks like a file's. Left to the permissions, that slip would ask the user about nothing. */
export function readAccess({ path = "." }: { path?: string }, { agent }: ToolContext): Access {
  if (`${path}/`.startsWith(`${agent}/`) && !existsSync(agent)) {
    throw new Refusal(`${agent} is your name as an agent, not a file. Call again with the file's relative path.`);
  }
  return { kind: "read", path };
}
