import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { messageOf } from "../core/errors.ts";
import { anthropic } from "./dialects/anthropic.ts";
import { chat } from "./dialects/chat.ts";
import type { Dialect } from "./dialects/dialect.ts";
import { responses } from "./dialects/responses.ts";
import { HttpError, Provider, type ProviderOptions, type RequestLog } from "./provider.ts";
import { type RecordedRequest, RequestView } from "./request.ts";
import type { Script } from "./script.ts";

const DIALECTS: Record<string, Dialect> = {
  "/v1/chat/completions": chat,
  "/v1/messages": anthropic,
  "/v1/responses": responses,
};

/** A wide fan-out connects all at once, and a dropped connection costs a second. */
const BACKLOG = 4096;

/** What `startModelServer` takes. */
export interface ModelServerOptions extends ProviderOptions {
  /** Further requests get a 429. Unlimited by default. */
  maxConcurrent?: number;
  /** The seconds in that 429's `retry-after`. 1 by default. */
  retryAfter?: number;
}

/** A request that reached the script over HTTP. */
export interface ServerRequest extends RecordedRequest {
  /** The JSON text, as it was sent. */
  readonly body: string;
  readonly headers: IncomingHttpHeaders;
}

/** A running server. Dispose of it to close it. */
export interface ModelServer extends RequestLog<ServerRequest>, AsyncDisposable {
  /** Ends in `/v1`. */
  readonly url: string;
  /** The number of 429s for passing `maxConcurrent`. */
  readonly refused: number;
  /** The most requests that were open at once. */
  readonly peak: number;
}

/** Plays a script over HTTP, on a free loopback port. */
export async function startModelServer(script: Script, options: ModelServerOptions = {}): Promise<ModelServer> {
  const { maxConcurrent = Number.POSITIVE_INFINITY, retryAfter = 1 } = options;
  const provider = new Provider<ServerRequest>(script, options);
  let open = 0;
  let peak = 0;
  let refused = 0;
  let answers = 0;

  function admit(): Disposable {
    if (open >= maxConcurrent) {
      refused++;
      throw new HttpError({ status: 429, code: "rate_limit_exceeded", message: "Rate limit reached.", retryAfter });
    }
    peak = Math.max(peak, ++open);
    return { [Symbol.dispose]: () => void open-- };
  }

  async function respond(dialect: Dialect, incoming: IncomingMessage, response: ServerResponse, signal: AbortSignal) {
    const body = await text(incoming);
    using _admission = admit();
    const json = JSON.parse(body);
    if (!json.stream) throw new Error("This server only streams. Set stream to true.");
    const conversation = dialect.decode(json);
    const request = Object.assign(new RequestView(conversation, signal), { body, headers: incoming.headers });
    const answer = await provider.answer(conversation, request, dialect);
    const events = [...dialect.encode(answer, json, String(++answers))].join("");
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (answer.hang) {
      response.write(events);
      if (!signal.aborted) await once(signal, "abort");
    } else response.end(events);
  }

  const server = createServer({ keepAliveTimeout: 0 }, (incoming, response) => {
    const dialect = DIALECTS[incoming.url?.split("?")[0] ?? ""];
    if (!dialect || incoming.method !== "POST") {
      const message = `This server only answers POST ${Object.keys(DIALECTS).join(", ")}.`;
      return sendError(response, chat, new HttpError({ status: 404, message }));
    }
    const hangUp = new AbortController();
    response.on("close", () => response.writableEnded || hangUp.abort());
    respond(dialect, incoming, response, hangUp.signal).catch((error) => {
      if (incoming.socket.destroyed) return;
      sendError(response, dialect, error instanceof HttpError ? error : provider.reject({ message: messageOf(error) }));
    });
  });
  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: BACKLOG }), "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests: provider.requests,
    rejected: provider.rejected,
    usage: provider.usage,
    get refused() {
      return refused;
    },
    get peak() {
      return peak;
    },
    async [Symbol.asyncDispose]() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

function sendError(response: ServerResponse, dialect: Dialect, { failure, headers }: HttpError): void {
  response.writeHead(failure.status, { "content-type": "application/json", ...headers });
  response.end(JSON.stringify(dialect.error(failure)));
}
