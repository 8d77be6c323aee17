import { once } from "node:events";
import { count } from "../../core/values.ts";
import { Refusal } from "../../index.ts";
import { findSession } from "../../session/stored.ts";
import { serveDashboard } from "../../web/dashboard.ts";
import { print, tell } from "../output.ts";

export async function ui(name: string | undefined, { port = "0" }: { port?: string }): Promise<void> {
  const { data: number } = count(0, 65_535).safeParse(port);
  if (number === undefined) throw new Refusal("--port must be a whole number up to 65535.");
  const route = name === undefined ? "" : `#session=${findSession(name).id}`;
  await using dashboard = await serveDashboard({ port: number });
  print(dashboard.url + route);
  tell("Whoever has this address can read and steer your sessions. Ctrl-C stops the dashboard.", "dim");
  await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
}
