import { spawn } from "node:child_process";
import type { Session } from "../session/session.ts";

/** A headless run exits at once, so its dream goes on in a process of its own. That checks the gates. */
export function dreamLater({ settings, state }: Session): void {
  if (!settings.dream || state.suspended || !state.opened) return;
  const args = [...process.execArgv, ...process.argv.slice(1, 2), "dream", "--dream", "--cwd", state.opened.cwd];
  spawn(process.execPath, args, { detached: true, stdio: "ignore" })
    .on("error", () => {})
    .unref();
}
