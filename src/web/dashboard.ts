/**
 * The dashboard's server. It only reads journals and passes commands on to the processes that write them.
 * The token is the first part of every path: a cookie would also go to every other port on this machine.
 */
import { hash, randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { extname } from "node:path";
import { messageOf, Refusal } from "../client/state.ts";
import type { Places } from "../client/watch.ts";
import { answer } from "./routes.ts";

/** This module is two folders deep, as source and when bundled. */
const PAGE = new URL("../../dist/web/", import.meta.url);

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
};

const HEADERS = new Headers({
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "cross-origin-resource-policy": "same-origin",
  "cache-control": "no-store",
});

/** Any port, so that it works through `ssh -L`. */
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/;

export interface Dashboard extends AsyncDisposable {
  /** Whoever has it can read and steer every session. */
  url: string;
}

export async function serveDashboard({ port = 0, ...places }: Places & { port?: number } = {}): Promise<Dashboard> {
  if (!existsSync(PAGE)) throw new Refusal("The dashboard isn't built. Run `npm run build`.");
  const files = new Map(readdirSync(PAGE).map((name) => [name, readFileSync(new URL(name, PAGE))]));
  const token = randomBytes(18).toString("base64url");

  const route = async (request: IncomingMessage, response: ServerResponse) => {
    const { pathname, searchParams } = new URL(request.url ?? "/", "http://localhost");
    const [, given = "", first, ...rest] = pathname.split("/");
    const objection = objectionTo(request, given, token);
    if (objection) return fail(response, 403, objection);
    if (first === undefined) return response.writeHead(308, { location: `/${token}/` });
    if (first === "sessions") return await answer({ request, response, places, path: rest, query: searchParams });
    const name = first || "index.html";
    const file = files.get(name);
    if (!file) return fail(response, 404, "There is no such page.");
    response.writeHead(200, { "content-type": TYPES[extname(name)] ?? "text/plain" }).write(file);
  };
  const server = createServer((request, response) => {
    route(request, response.setHeaders(HEADERS))
      .catch((error) => fail(response, error instanceof Refusal ? 400 : 500, messageOf(error)))
      .finally(() => response.end());
  });
  await once(server.listen(port, "127.0.0.1"), "listening").catch((error) => {
    throw new Refusal(`Can't listen on port ${port}: ${error.code === "EADDRINUSE" ? "it is in use" : error.message}.`);
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${token}/`,
    async [Symbol.asyncDispose]() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

function objectionTo({ headers: { host = "", origin } }: IncomingMessage, given: string, token: string) {
  if (!LOOPBACK.test(host)) return "The dashboard answers only as 127.0.0.1 or localhost.";
  if (origin !== undefined && origin !== `http://${host}`) return "The dashboard answers only its own page.";
  const isRight = timingSafeEqual(hash("sha256", given, "buffer"), hash("sha256", token, "buffer"));
  return isRight ? undefined : "Open the whole address that `covey ui` printed. It is new at each start.";
}

function fail(response: ServerResponse, status: number, message: string): void {
  if (!response.headersSent) response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).write(message);
}
