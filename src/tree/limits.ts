import type { PermissionMode } from "../core/authority.ts";

/** The settings that the tree enforces. */
export interface Limits {
  maxRunning: number;
  whenFull: "queue" | "reject";
  maxDepth: number;
  maxAgents: number;
  maxChatter: number;
  /** Seconds. */
  backgroundAfter: number;
  approvalTimeout?: number;
  budget: number;
  budgetUsd?: number;
  cachedWeight: number;
  delivery: "push" | "on-wait";
  permissions: PermissionMode;
}
