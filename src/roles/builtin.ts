import type { Role } from "../core/role.ts";

export const BUILTIN_ROLES: Role[] = [
  { name: "default", description: "Any job; can delegate.", tools: ["*"] },
  {
    name: "explorer",
    description: "Searches and reads; changes nothing.",
    prompt: "Find what was asked and answer briefly, with paths and line numbers. Say what you could not find.",
    permissions: "read-only",
    tools: ["read", "grep", "find"],
  },
  {
    name: "worker",
    description: "Makes one change and tests it.",
    prompt: "Do the job and nothing beside it. Others may be editing too: keep their changes. Say what you tested.",
  },
  {
    name: "reviewer",
    description: "Checks work; changes nothing.",
    prompt: "Check the work against what was asked. Report only faults that you confirmed, worst first, with paths.",
    permissions: "read-only",
    tools: ["read", "grep", "find", "bash"],
  },
];
