import { noUsage } from "../../src/core/usage.ts";

/** Calls `work` so many times, and then says how long its history is. Unlike the scripted model, it checks nothing, so it takes no time. */
export function countingModel(steps) {
  const times = [];
  async function reply({ messages }) {
    times.push(performance.now());
    const part =
      messages.length <= 2 * steps
        ? { type: "tool-call", toolCallId: "", toolName: "work", input: {} }
        : { type: "text", text: String(JSON.stringify(messages).length) };
    // A count that never changes would be replaced by an estimate.
    const usage = { ...noUsage(), requests: 1, input_tokens: 1000 + messages.length, output_tokens: 1 };
    return { content: [part], finish: "stop", usage };
  }
  return { id: "counting/m", contextWindow: 1e7, maxOutputTokens: 1000, reply, times };
}
