import { spawn } from "node:child_process";
import { homeOf } from "../config/places.ts";
import { systemClock } from "../core/clock.ts";
import { reasonNotToDream } from "../extensions/memory/gates.ts";
import { MemoryStore } from "../extensions/memory/store.ts";
import type { Session } from "../index.ts";

/** A headless run exits at once, so its dream runs in a process of its own, which checks the number of sessions. */
export function dreamLater({ settings, state }: Session): void {
  if (!settings.dream || state.suspended || !state.opened?.project) return;
  const store = new MemoryStore(homeOf({}), state.opened.project.root);
  if (reasonNotToDream({ isOn: true, store, clock: systemClock })) return;
  const args = [...process.execArgv, ...process.argv.slice(1, 2), "dream", "--dream", "--cwd", state.opened.cwd];
  spawn(process.execPath, args, { detached: true, stdio: "ignore" })
    .on("error", () => {})
    .unref();
}
