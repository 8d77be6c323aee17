/** A tmux pane for each teammate, attached to it. A pane ends with the session. */
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Client } from "../client/client.ts";
import { messageOf, teamOf } from "../client/state.ts";

export function openPanes(session: Client, dataFolder: string, onError: (text: string) => void): Disposable {
  const tmux = async (...words: string[]) => (await promisify(execFile)("tmux", words)).stdout.trim();
  const covey = [process.execPath, ...process.execArgv, process.argv[1] ?? ""];
  const panes: string[] = [];
  let queue = Promise.resolve();

  async function open(path: string): Promise<void> {
    const here = process.env.TMUX_PANE ?? "";
    const alive = (await tmux("list-panes", "-t", here, "-F", "#{pane_id}")).split("\n");
    const last = panes.findLast((pane) => alive.includes(pane));
    const where = last ? ["-v", "-t", last] : ["-h", "-t", here];
    // tmux runs a command of several arguments directly, with no shell.
    const command = ["-e", `COVEY_HOME=${dataFolder}`, "--", ...covey, "attach", session.id, path];
    panes.push(await tmux("split-window", "-d", "-P", "-F", "#{pane_id}", ...where, ...command));
    if (last) await tmux("select-layout", "-E", "-t", last);
  }
  const add = (path: string) => {
    queue = queue
      .then(() => open(path))
      .catch((error) => onError(`No pane for ${path}: ${error.stderr?.trim() || messageOf(error)}`));
  };

  for (const { path, lastStop } of teamOf(session.state).members) if (lastStop !== "stopped") add(path);
  return session.subscribe((event) => event.type === "spawned" && event.spec.teammate && add(event.agent));
}
