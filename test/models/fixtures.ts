import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { systemClock } from "../../src/core/clock.ts";
import { KEY_VARIABLES, openModel } from "../../src/models/catalog.ts";

export const env = Object.fromEntries(KEY_VARIABLES.map((name) => [name, `dummy-${name.toLowerCase()}`]));

export const open = (spec, baseUrl?, options = {}) =>
  openModel(spec, { baseUrl, env, clock: systemClock, streamTimeoutMs: 60_000, ...options });

export const user = (text) => ({ role: "user", content: [{ type: "text", text }] });
export const assistant = (content) => ({ role: "assistant", content });
export const result = ({ toolCallId, toolName }, output) => ({
  role: "tool",
  content: [{ type: "tool-result", toolCallId, toolName, output }],
});

const read = {
  name: "read",
  description: "Reads a file.",
  inputSchema: { type: "object", properties: { path: { type: "string" } } },
};

export const ask = (model, request = {}, options = {}) =>
  model.reply(
    { system: "Be brief.", tools: [read], messages: [user("hello")], maxOutputTokens: 4000, cacheKey: "k", ...request },
    { signal: new AbortController().signal, onBegin() {}, onDelta() {}, ...options },
  );

export const failureOf = (promise) =>
  promise.then(
    () => Promise.reject(new Error("The request succeeded.")),
    (error) => error,
  );

/** A server on loopback for the length of a test. */
export async function serve(handle) {
  const requests = [];
  const server = http.createServer(async (request, response) => {
    const body = JSON.parse((await text(request)) || "null");
    requests.push({ url: request.url, headers: request.headers, body, socket: request.socket });
    handle(response, requests.at(-1), requests.length);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/v1`, requests, server };
}

export const sse = (...events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
export const chunk = (delta, finish_reason = null) => ({ choices: [{ delta, finish_reason }] });
export const OK = sse(chunk({ content: "ok" }, "stop"));
export const serveStream = (...events) => serve((response) => response.end(sse(...events)));

/** Time moves only by `advance`. */
export function manualClock() {
  let now = 0;
  const timers = new Set();
  return {
    timers,
    now: () => now,
    soon: setImmediate,
    after(ms, action) {
      const timer = { at: now + ms, action };
      timers.add(timer);
      return { [Symbol.dispose]: () => timers.delete(timer) };
    },
    advance(ms) {
      now += ms;
      for (const timer of timers) if (timer.at <= now && timers.delete(timer)) timer.action();
    },
  };
}
