import type { Agent, IncomingMessage, OutgoingHttpHeaders } from "node:http";
import { urlToHttpOptions } from "node:url";
import type { Endpoint } from "./adapter.ts";

const PROXY_VARIABLES = ["http_proxy", "https_proxy", "no_proxy"].flatMap((name) => [name, name.toUpperCase()]);
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const LONGEST_BODY = 1_000_000;

/** Connections are shared by all sessions. Node doesn't let an idle one keep the process alive. */
const agents = new Map<string, Agent>();

/** A POST, or a GET where there is no body. It resolves on the response's headers. */
export type Send = (
  path: string,
  init: { headers: OutgoingHttpHeaders; body?: string | Buffer; signal?: AbortSignal | null },
) => Promise<IncomingMessage>;

/** Redirects aren't followed, so a key goes to this server alone. */
export function connect(baseUrl: string, env: Endpoint["env"]): Send {
  const url = new URL(baseUrl);
  // An import would read every export of the module, and with that load undici.
  const client = process.getBuiltinModule(url.protocol === "https:" ? "node:https" : "node:http");
  const proxies = PROXY_VARIABLES.filter((name) => env[name] && !LOOPBACK.test(url.hostname));
  const proxyEnv = proxies.length > 0 ? Object.fromEntries(proxies.map((name) => [name, env[name]])) : undefined;
  const settings = { keepAlive: true, maxFreeSockets: Number.POSITIVE_INFINITY, proxyEnv };
  const pool = url.protocol + JSON.stringify(proxyEnv);
  const agent = agents.get(pool) ?? new client.Agent(settings);
  agents.set(pool, agent);
  const { hostname, port } = urlToHttpOptions(url);

  // No closure in here may mention `body`, or it stays in memory until the answer ends.
  return async (path, { headers, body, signal }) => {
    signal?.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<IncomingMessage>();
    const method = body === undefined ? "GET" : "POST";
    const request = client.request({ agent, hostname, port, path, method, headers }, resolve);
    // Cheaper than the `signal` option. The signal lives no longer than one attempt.
    signal?.addEventListener("abort", () => request.destroy());
    request.on("error", reject).end(body);
    return promise;
  };
}

/** For short bodies, such as errors. The rest of a long one is dropped. */
export async function bodyOf(response: IncomingMessage): Promise<string> {
  let text = "";
  for await (const chunk of response.setEncoding("utf8")) {
    text += chunk;
    if (text.length > LONGEST_BODY) break;
  }
  return text;
}

export async function assertOk(response: IncomingMessage): Promise<void> {
  const { statusCode = 0, statusMessage, headers } = response;
  if (statusCode < 300) return;
  const responseBody = await bodyOf(response);
  throw Object.assign(new Error(statusMessage), { statusCode, responseHeaders: headers, responseBody });
}

/** As much of `fetch` as a provider package uses for a stream, at a fraction of the CPU. */
export function sdkFetch(baseUrl: string, env: Endpoint["env"]): typeof fetch {
  const send = connect(baseUrl, env);
  const { origin } = new URL(baseUrl);
  return async (url, init) => {
    const response = await send(String(url).slice(origin.length), init as Parameters<Send>[1]);
    await assertOk(response);
    // Iteration hands over all buffered bytes as one chunk.
    return responseOf(response);
  };
}

/** As much of a `Response` as a provider package reads of one that succeeded. */
export function responseOf(chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>): Response {
  return { ok: true, status: 200, headers: new Map(), body: ReadableStream.from(chunks) } as unknown as Response;
}
