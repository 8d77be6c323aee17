import { randomUUID } from "node:crypto";
import type { Server } from "node:http";
import type { Duplex } from "node:stream";
import { createHttpProxyServer } from "@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js";
import {
  canonicalizeHost,
  isValidHost,
  resolveParentProxy,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js";
import { createResolvedAddressGuard } from "@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js";
import { proxyUsernameFor } from "@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-utils.js";
import { messageOf } from "../../../core/errors.ts";
import type { CommandOptions, Environment } from "../../../core/shell.ts";

/** One command's access to the proxy. Disposing of it withdraws the command's pending approval requests. */
export interface ProxyAccess extends Disposable {
  /** `user:password` for the proxy's URL. */
  credentials: string;
  /** The reason for each domain that was refused. */
  refused: Map<string, string>;
}

export interface NetworkProxy extends Disposable {
  server: Server;
  grantAccess(authorize: CommandOptions["authorize"]): ProxyAccess;
}

/** Each command gets its own proxy user name, so that a connection can be traced to the command that made it. */
export function createProxy(env: Environment): NetworkProxy {
  const password = randomUUID();
  const authorizers = new Map<string, (domain: string) => Promise<boolean>>();
  const sockets = new Set<Duplex>();
  const server = createHttpProxyServer({
    proxyAuthToken: password,
    filter(_port, host, _socket, id = "") {
      const domain = isValidHost(host) && canonicalizeHost(host);
      return domain ? (authorizers.get(id)?.(domain) ?? false) : false;
    },
    // An allowed name must not lead to this machine's own services.
    lookupFor: createResolvedAddressGuard().lookupFor,
    parentProxy: resolveParentProxy({
      http: env.HTTP_PROXY ?? env.http_proxy ?? "",
      https: env.HTTPS_PROXY ?? env.https_proxy ?? env.HTTP_PROXY ?? env.http_proxy ?? "",
      noProxy: env.NO_PROXY ?? env.no_proxy ?? "",
    }),
  });
  server.on("connection", (socket) => {
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket));
  });

  return {
    server,
    grantAccess(authorize) {
      const id = randomUUID();
      const ended = new AbortController();
      const answers = new Map<string, Promise<boolean>>();
      const refused = new Map<string, string>();

      async function ask(domain: string): Promise<boolean> {
        refused.set(domain, "The command ended before anyone answered.");
        try {
          await authorize({ kind: "network", domain }, ended.signal);
          refused.delete(domain);
          return true;
        } catch (error) {
          refused.set(domain, messageOf(error));
          return false;
        }
      }

      authorizers.set(id, (domain) => {
        const answer = answers.get(domain) ?? ask(domain);
        answers.set(domain, answer);
        return answer;
      });
      return {
        credentials: `${proxyUsernameFor(id)}:${password}`,
        refused,
        [Symbol.dispose]() {
          authorizers.delete(id);
          ended.abort();
        },
      };
    },
    [Symbol.dispose]() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

/** Loopback stays inside the sandbox, where the session's own servers are. */
export function proxyEnvironment({ credentials }: ProxyAccess, port: number): Environment {
  const url = `http://${credentials}@127.0.0.1:${port}`;
  const lower = { http_proxy: url, https_proxy: url, all_proxy: url, no_proxy: "localhost,127.0.0.1,::1,0.0.0.0" };
  return {
    ...lower,
    ...Object.fromEntries(Object.entries(lower).map(([name, value]) => [name.toUpperCase(), value])),
    GIT_HTTP_PROXY_AUTHMETHOD: "basic",
  };
}
