import { once } from "node:events";
import { Refusal } from "../../core/errors.ts";
import { findSession } from "../../session/stored.ts";
import { serveDashboard } from "../../web/server.ts";
import { print, tell } from "../output.ts";

export async function ui(name: string | undefined, { port = "0" }: { port?: string }): Promise<void> {
  if (!/^\d+$/.test(port) || Number(port) > 65_535) throw new Refusal("--port must be a whole number up to 65535.");
  const route = name === undefined ? "" : `#session=${findSession(name).id}`;
  await using dashboard = await serveDashboard({ port: Number(port) });
  print(dashboard.url + route);
  tell("Whoever has this address can read and steer your sessions. Ctrl-C stops the dashboard.", "dim");
  await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
}
