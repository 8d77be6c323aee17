export { type Client, createClient } from "./client/client.ts";
export type { Commands } from "./client/commands.ts";
export { type AttachedClient, connect } from "./client/connect.ts";
export { listen } from "./client/listen.ts";
export type { SessionOptions } from "./config/options.ts";
export type { Places } from "./config/places.ts";
export type { Settings } from "./config/settings.ts";
export type { Approver, Question } from "./core/approvals.ts";
export type { Escalation, PermissionMode } from "./core/authority.ts";
export type { Clock } from "./core/clock.ts";
export { type Diagnostic, JournalError, Refusal } from "./core/errors.ts";
export type {
  AgentSpec,
  Decision,
  Delta,
  Event,
  EventHeader,
  EventSource,
  EventType,
  Spend,
  Suspension,
  TaskEnd,
} from "./core/events.ts";
export type {
  CallOutput,
  Extension,
  Hook,
  HookAnswer,
  HookContext,
  PromptContext,
  ToolCall,
} from "./core/extension.ts";
export type { ReasoningEffort, ToolSchema } from "./core/model.ts";
export type { Address } from "./core/paths.ts";
export type { CheckOverride, Result, Status, StopReason } from "./core/result.ts";
export type { McpServer, Role } from "./core/role.ts";
export type { Environment } from "./core/shell.ts";
export type { SpawnParams } from "./core/spawn.ts";
export { type Agent, type Approval, openApprovals, type RunState, type State, type Task } from "./core/state.ts";
export type { Job, JobOutcome, TaskKind } from "./core/task.ts";
export type { TaskInfo, TaskStatus } from "./core/task-info.ts";
export type { PromptSettings, SdkTool, Tool, ToolSet } from "./core/tool.ts";
export type { Usage } from "./core/usage.ts";
export { agentsOf, conditionOf } from "./display/agents.ts";
export { type Entry, readTranscript, type Transcript } from "./display/transcript.ts";
export { codingTools } from "./extensions/coding/tools/index.ts";
export type { DreamResult } from "./extensions/memory/dream.ts";
export type { BoardItemChange, NewBoardItem } from "./extensions/teams/board.ts";
export type { BoardItem, HostTeam } from "./extensions/teams/host-team.ts";
export {
  type BoardItemState,
  type BoardItemStatus,
  type RequestKind,
  type TeamRequest,
  type TeamState,
  teamOf,
} from "./extensions/teams/state.ts";
export {
  fanOutFanIn,
  type NodeContext,
  type NodeOptions,
  pipeline,
  scatterGather,
  type Workflow,
  type WorkflowSettings,
  type WorkflowStage,
  workflow,
} from "./extensions/workflows/builder.ts";
export type { AgentParameters } from "./extensions/workflows/definition.ts";
export type { WorkflowOptions, WorkflowResult } from "./extensions/workflows/index.ts";
export { type NodeStatus, type WorkflowState, workflowsOf } from "./extensions/workflows/state.ts";
export type { KeptWork } from "./extensions/worktrees/discard.ts";
export type { MergeOutcome, MergeSuccess } from "./extensions/worktrees/merge-agent.ts";
export type { SdkModel } from "./models/catalog.ts";
export type { Budgets } from "./session/adjust.ts";
export type { AgentHandle } from "./session/api/handle.ts";
export type { ParallelOptions, ParallelQuery } from "./session/api/parallel.ts";
export type { Session } from "./session/api/session.ts";
export type { HostTasks } from "./session/api/tasks.ts";
export { type DreamRequest, dream } from "./session/dream.ts";
export { openSession } from "./session/open.ts";
export type { Delivery, OutsideMail } from "./session/outside/mail.ts";
export { type CallResult, type OutsideRoot, openRoot, type RootOptions } from "./session/outside/root.ts";
export { readSession, removeSession, type StoredSession } from "./session/stored.ts";
export { type ApprovalNeed, type CallContext, defineTool, type ToolOptions } from "./tools/define.ts";
export { type Brief, defineHandoff, type HandoffOptions } from "./tools/handoff.ts";
export type { RunResult, SpawnOptions, WaitOptions } from "./tree/host.ts";
export type { WorkFault } from "./tree/results/checks.ts";
export type { OutputPage } from "./workspace/output.ts";
