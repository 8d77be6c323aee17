/** The part of Pi's extension API that Covey uses, so that it builds without Pi. The interop tests hold it to Pi's own types. */
import type { ReasoningEffort } from "../../core/model.ts";
import type { Answer, Counts, PiUsage, Text } from "../../extensions/programs/pi/messages.ts";

export interface PiModel {
  id: string;
  api: string;
  provider: string;
  contextWindow: number;
  maxTokens: number;
  /** Dollars a million tokens. */
  cost: Counts;
}

export interface StreamOptions {
  signal?: AbortSignal;
  maxTokens?: number;
  maxRetries?: number;
  sessionId?: string;
  reasoning?: Exclude<ReasoningEffort, "none">;
  onResponse?(response: { status: number; headers: Record<string, string> }): void;
}

export interface ModelRegistry {
  getAvailable(): PiModel[];
  streamSimple(
    model: PiModel,
    context: { systemPrompt?: string; messages: object[]; tools?: object[] },
    options?: StreamOptions,
  ): AsyncIterable<{ type: string; delta?: string }> & { result(): Promise<Answer> };
}

export interface Entry {
  type: string;
  customType?: string;
  data?: unknown;
  details?: unknown;
  message?: object;
}

export interface Context {
  cwd: string;
  hasUI: boolean;
  model: PiModel | undefined;
  thinkingLevel?: StreamOptions["reasoning"] | "off";
  modelRegistry: ModelRegistry;
  sessionManager: { getSessionId(): string; getEntries(): Entry[] };
  ui: {
    select(title: string, choices: string[], options?: { signal?: AbortSignal }): Promise<string | undefined>;
    notify(message: string, level?: "info" | "warning" | "error"): void;
    setWidget(key: string, lines: string[] | undefined): void;
  };
  isIdle(): boolean;
}

export interface CustomMessage {
  customType: string;
  content: string;
  display: boolean;
  details?: unknown;
}

export interface Boundary {
  outcome: "completed" | "aborted" | "error";
}

export interface Events {
  session_start: object;
  session_shutdown: object;
  before_agent_start: { messageType: string; prompt?: string };
  message_end: { message: { role: string; customType?: string; details?: unknown; content?: unknown } };
  context: object;
  turn_end: Boundary;
  agent_before_settle: Boundary;
  agent_settled: { aborted: boolean };
}

export interface PiTool {
  name: string;
  label: string;
  description: string;
  parameters: object;
  exposure: "model-only";
  execute(
    id: string,
    input: unknown,
    signal: AbortSignal | undefined,
  ): Promise<{ content: Text[]; details: unknown; isError?: boolean }>;
}

export interface Pi {
  on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], context: Context) => unknown): void;
  registerTool(tool: PiTool): void;
  registerCommand(name: string, command: { description: string; handler(): Promise<void> }): void;
  sendMessage(message: CustomMessage, options: { deliverAs: "steer"; triggerTurn: boolean }): void;
  appendEntry(customType: string, data: unknown): void;
  appendUsage(record: { kind: string; provider: string; model: string; usage: PiUsage; note?: string }): void;
}
