export { type Client, createClient } from "./client/client.ts";
export type { Commands } from "./client/commands.ts";
export { type AttachedClient, connect } from "./client/connect.ts";
export { listen } from "./client/listen.ts";
export type { SessionOptions } from "./config/options.ts";
export type { Settings } from "./config/settings.ts";
export type { Approver, Question } from "./core/approvals.ts";
export type { PermissionMode } from "./core/authority.ts";
export type { Clock } from "./core/clock.ts";
export { type Diagnostic, JournalError, Refusal } from "./core/errors.ts";
export type { Decision, Delta, Event, EventSource, Suspension } from "./core/events.ts";
export type {
  CallOutput,
  Extension,
  Hook,
  HookAnswer,
  HookContext,
  PromptContext,
  ToolCall,
} from "./core/extension.ts";
export type { Result, Status, StopReason } from "./core/result.ts";
export type { McpServer, Role } from "./core/role.ts";
export { type Agent, type Approval, openApprovals, type State, type Task } from "./core/state.ts";
export type { Job, JobOutcome, TaskKind } from "./core/task.ts";
export type { TaskInfo, TaskStatus } from "./core/task-info.ts";
export type { Tool } from "./core/tool.ts";
export type { Usage } from "./core/usage.ts";
export { agentsOf, conditionOf } from "./display/agents.ts";
export { type Entry, readTranscript, type Transcript } from "./display/transcript.ts";
export { codingTools } from "./extensions/coding/tools/index.ts";
export type { DreamResult } from "./extensions/memory/dream.ts";
export type { BoardItem } from "./extensions/teams/host-team.ts";
export { teamOf } from "./extensions/teams/state.ts";
export { fanOutFanIn, pipeline, scatterGather, type Workflow, workflow } from "./extensions/workflows/builder.ts";
export type { WorkflowOptions, WorkflowResult } from "./extensions/workflows/index.ts";
export { workflowsOf } from "./extensions/workflows/state.ts";
export type { AgentHandle } from "./session/api/handle.ts";
export type { Session } from "./session/api/session.ts";
export { dream } from "./session/dream.ts";
export { openSession } from "./session/open.ts";
export type { Delivery } from "./session/outside/mail.ts";
export { type CallResult, type OutsideRoot, openRoot, type RootOptions } from "./session/outside/root.ts";
export { readSession, removeSession, type StoredSession } from "./session/stored.ts";
export { type CallContext, defineTool, type ToolOptions } from "./tools/define.ts";
export { type Brief, defineHandoff, type HandoffOptions } from "./tools/handoff.ts";
export type { RunResult, SpawnOptions, WaitOptions } from "./tree/host.ts";
