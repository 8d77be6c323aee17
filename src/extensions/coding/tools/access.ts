import { existsSync } from "node:fs";
import type { Access, Workspace } from "../../../core/authority.ts";
import { Refusal } from "../../../core/errors.ts";
import type { ToolContext } from "../../../core/tool.ts";

/**
 * Models mistake their own name, such as `/root/worker`, for a folder. That is refused here, so that the user isn't
 * asked to approve it.
 */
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

/** Refreshes a worktree's mount first, so that the permission check sees what git or the user has just changed. */
async function afterRefresh({ copy }: Workspace, access: Access): Promise<Access> {
  await copy?.mount?.refresh();
  return access;
}
