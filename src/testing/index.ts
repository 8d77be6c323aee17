export { type ManualClock, manualClock } from "./clock.ts";
export { type ScriptedModel, type ScriptedModelOptions, scriptedModel } from "./model.ts";
export type { RecordedRequest } from "./request.ts";
export { byAgent, type Call, call, type Move, type Script, type ScriptMessage, type ScriptRequest } from "./script.ts";
