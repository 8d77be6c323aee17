import type { Model, Prompt } from "../../core/model.ts";
import type { Ending } from "../../core/result.ts";
import type { RunnerChoice } from "../../core/role.ts";
import type { Turn } from "../../core/runner.ts";
import type { Environment, Shell } from "../../core/shell.ts";
import type { Route } from "../../models/catalog.ts";
import type { Conversation } from "./conversation.ts";
import type { Restrictions } from "./fit.ts";
import type { Meter } from "./meter.ts";
import type { Program } from "./process.ts";
import type { Recorder } from "./recorder.ts";

/** Where a model is served, and its limits. */
export type ModelServer = Route & Pick<Model, "contextWindow" | "maxOutputTokens">;

/** All that an adapter needs for one process of a program, from its input to its final answer. */
export interface Invocation {
  turn: Turn;
  runner: RunnerChoice;
  restrictions: Restrictions;
  prompt: Prompt;
  /** The model to ask for. Absent: the program's own choice. */
  model?: string;
  /** How Covey would reach that model, where it can. */
  server?: ModelServer;
  /** The program's environment, which has no provider keys. */
  env: Environment;
  /** Covey's data folder, which commands mustn't read. */
  home: string;
  /** This agent's folder for the program's files. It may not exist yet. */
  folder: string;
  /** For a program that runs commands in a sandbox of its own. */
  shell: Pick<Shell, "watch">;
  conversation: Conversation;
  meter: Meter;
  recorder: Recorder;
  start(args: string[], options: { env?: Environment; stop?: NodeJS.Signals }): Program;
  /** Runs the calls of the last reply with Covey's tools. */
  runCalls(): Promise<void>;
}

/** Starts the program, and tells the recorder what it does. */
export type Adapter = (invocation: Invocation) => Promise<Ending>;
