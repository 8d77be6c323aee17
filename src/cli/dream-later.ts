import { spawn } from "node:child_process";
import { systemClock } from "../core/clock.ts";
import { shutGate } from "../memory/gates.ts";
import { Shelf } from "../memory/shelf.ts";
import type { Session } from "../session/api/session.ts";
import { homeOf } from "../session/setup/places.ts";

/** A headless run exits at once, so its dream goes on in a process of its own. That counts the sessions. */
export function dreamLater({ settings, state }: Session): void {
  if (!settings.dream || state.suspended || !state.opened?.project) return;
  const shelf = new Shelf(homeOf({}), state.opened.project.root);
  if (shutGate({ isOn: true, shelf, clock: systemClock })) return;
  const args = [...process.execArgv, ...process.argv.slice(1, 2), "dream", "--dream", "--cwd", state.opened.cwd];
  spawn(process.execPath, args, { detached: true, stdio: "ignore" })
    .on("error", () => {})
    .unref();
}
