import { existsSync } from "node:fs";
import type { Access, Workspace } from "../../../core/authority.ts";
import { Refusal } from "../../../core/errors.ts";
import type { ToolContext } from "../../../core/tool.ts";

/** An agent's path looks like a file's. Left to the permissions, that slip would ask the user about nothing. */
export function readAccess({ path = "." }: { path?: string }, { agent, workspace }: ToolContext): Promise<Access> {
  if (`${path}/`.startsWith(`${agent}/`) && !existsSync(agent)) {
    throw new Refusal(`${agent} is your name as an agent, not a file. Call again with the file's relative path.`);
  }
  return afterRefresh(workspace, { kind: "read", path });
}

export function writeAccess({ path }: { path: string }, { workspace }: ToolContext): Promise<Access> {
  if (/^\$\{?[A-Z_]+\}?\//.test(path))
    throw new Refusal("File tools don't expand variables. For a file there, use bash.");
  return afterRefresh(workspace, { kind: "write", path });
}

/** A mount may not yet show what git or the user has changed. It catches up before the permissions look at the path. */
async function afterRefresh({ copy }: Workspace, access: Access): Promise<Access> {
  await copy?.mount?.refresh();
  return access;
}
