import * as z from "zod";
import { PERMISSION_MODES } from "../core/authority.ts";
import { Refusal } from "../core/errors.ts";
import { REASONING_EFFORTS } from "../core/model.ts";
import type { Role } from "../core/role.ts";
import { mcpServerSchema } from "./mcp-server.ts";

const ROLE = z
  .strictObject({
    prompt: z.string(),
    file: z.string(),
    model: z.string(),
    reasoningEffort: z.enum(REASONING_EFFORTS),
    tools: z.array(z.string()),
    withoutTools: z.array(z.string()),
    permissions: z.enum(PERMISSION_MODES),
    runner: z.string(),
    maxSteps: z.int().min(1),
    isolation: z.enum(["worktree", "remote"]),
    reviewer: z.string(),
    mcpServers: z.record(z.string(), mcpServerSchema),
  } satisfies Record<Exclude<keyof Role, "name" | "description">, z.ZodType>)
  .partial()
  .extend({ name: z.string().min(1), description: z.string() });

/** Roles that a program gives as objects. Unchecked, a misspelt restriction would leave one with all its authority. */
export function checkRoles(given: unknown): Role[] {
  const { data, error } = z.object({ roles: z.array(ROLE) }).safeParse({ roles: given });
  if (error) throw new Refusal(`The option roles is faulty:\n${z.prettifyError(error)}`);
  return data.roles;
}
