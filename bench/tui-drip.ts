import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** A scripted server sends a whole reply at once. This passes its text on a chunk at a time, as a provider does. */
export async function drip(target: string, gapMs: number): Promise<{ url: string; sent: number } & Disposable> {
  const server = createServer((incoming, response) => {
    const onward = request(new URL(incoming.url ?? "", target), { method: "POST" }, async (answer) => {
      response.writeHead(answer.statusCode ?? 500, { "content-type": answer.headers["content-type"] });
      for (const event of (await text(answer).catch(() => "")).split(/(?<=\n\n)/)) {
        if (response.destroyed) return;
        response.write(event);
        proxy.sent++;
        if (!event.includes("tool_calls")) await sleep(gapMs);
      }
      response.end();
    });
    incoming.pipe(onward.on("error", () => response.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const proxy = { url, sent: 0, [Symbol.dispose]: () => server.close().closeAllConnections() };
  return proxy;
}
