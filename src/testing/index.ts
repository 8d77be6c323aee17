export { type ManualClock, manualClock } from "./clock.ts";
export { type ScriptedModel, type ScriptedModelOptions, scriptedModel } from "./model.ts";
export type { RecordedRequest } from "./request.ts";
export {
  byAgent,
  type Call,
  call,
  type FullMove,
  type HttpFailure,
  type Move,
  type Script,
  type ScriptMessage,
  type ScriptRequest,
} from "./script.ts";
export { type ModelServer, type ModelServerOptions, type ServerRequest, startModelServer } from "./server.ts";
