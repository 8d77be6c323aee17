/** The UI in a private tmux server, whose screen is read as a user would read it. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import { CACHED, MAIN, serve } from "../cli/covey.ts";
import { scratch } from "../kit.ts";

const POLLING = { timeout: 40_000, interval: 40 };

/** Plain `covey` at 80 columns. When it exits, `again` starts it with other arguments. */
export async function open(
  script,
  args = [],
  {
    files = {},
    env: more = {},
    rows = 30,
    columns = 80,
    at = scratch(files),
    shell = '"$@"; echo "exit $?"; sleep 60',
  } = {},
) {
  const { places, server, cli } = await serve(script, at);
  const { cwd } = places;
  const env = { ...places.env, ...CACHED, ...more, NODE_ENV: "production" };
  const tmux = (...words) =>
    execFileSync("tmux", ["-u", "-S", join(env.HOME, "tmux"), ...words], { cwd, env, encoding: "utf8" });
  const covey = ["bash", "-c", shell, "bash", process.execPath, MAIN];
  tmux("-f", "/dev/null", "new-session", "-d", "-x", `${columns}`, "-y", `${rows}`, ...covey, ...args);
  onTestFinished(() => void tmux("kill-server"));

  const pane = (id) => {
    const screen = (...flags) => tmux("capture-pane", "-p", "-t", id, ...flags);
    const press = (...keys) => tmux("send-keys", "-t", id, ...keys);
    const shows = (text) => expect.poll(() => screen(), POLLING).toMatch(text);
    const hides = (text) => expect.poll(() => screen(), POLLING).not.toMatch(text);
    const confirm = async (question) => {
      // A question takes no Enter in its first moments.
      await sleep(350);
      press("Enter");
      await hides(question);
    };
    const leave = async () => {
      press("C-c", "C-c");
      await shows("exit 0");
    };
    return { screen, press, shows, hides, confirm, leave, say: (text) => press(text, "Enter") };
  };
  const again = (...words) => tmux("respawn-pane", "-k", "-t", "%0", ...covey, ...words);
  const beside = (...words) =>
    pane(tmux("split-window", "-h", "-d", "-P", "-F", "#{pane_id}", ...covey, ...words).trim());
  const requestsOf = (agent) => server.requests.filter((request) => request.agent === agent);
  const first = pane("%0");
  await first.shows("─\n❯ ");
  return { ...first, pane, again, beside, tmux, requestsOf, cli, cwd };
}
