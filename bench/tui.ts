/** The terminal UI in tmux, while 200 scripted agents stream 25 chunks a second each. It reads CPU time from Linux. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { byAgent, call, startModelServer } from "../src/testing/index.ts";
import type { Workload } from "./report.ts";
import { drip } from "./tui-drip.ts";

const AGENTS = 200;
const CHUNK_MS = 40;
const KEY_MS = 130;
const COVEY = [process.execPath, join(import.meta.dirname, "../bin/covey.js")];
const FLAGS = ["--max-running", String(AGENTS + 1), "--budget", "100M"];

const ANSWER = "This is **one paragraph** of a long answer, with `code` in it, and enough words to fill a row.\n\n";
const script = byAgent({
  "/root": [
    Array.from({ length: AGENTS }, (_, at) => call("spawn_agent", { task_name: `worker${at}`, message: "Write." })),
    { text: ANSWER.repeat(100), chunks: 2000 },
  ],
  "*": [{ text: ANSWER.repeat(100), chunks: 2000 }],
});

export const terminal: Workload = async ({ quick }) => {
  const keys = quick ? 40 : 100;
  const ui = await measure(["chat", ...FLAGS], keys);
  const headless = await measure(["run", "--quiet", ...FLAGS, "Go"], keys);
  const delays = ui.delays.sort((a, b) => a - b);
  const load = `${AGENTS} agents streaming ${Math.round(ui.chunks).toLocaleString("en")} chunks a second`;
  const percentile = (share: number) => delays[Math.ceil(delays.length * share) - 1] ?? Number.NaN;
  return [
    { name: `Terminal UI, ${load}: a key shows, median`, unit: "ms", covey: percentile(0.5), target: { most: 50 } },
    { name: "The same, 95th percentile", unit: "ms", covey: percentile(0.95), target: { most: 50 } },
    { name: "The same, the whole process", unit: "% of a core", covey: ui.cpu, others: { "with no UI": headless.cpu } },
    { name: "The same, the UI's part", unit: "% of a core", covey: ui.cpu - headless.cpu, target: { most: 33 } },
  ];
};

async function measure(args: string[], keys: number) {
  await using server = await startModelServer(script, { record: false });
  using provider = await drip(server.url, CHUNK_MS);
  const home = mkdtempSync(join(tmpdir(), "covey-bench-"));
  const env = { PATH: process.env.PATH, HOME: home, COVEY_MODEL: "compatible/m", COVEY_BASE_URL: provider.url };
  // In control mode, tmux takes keys and reports the pane's output with no process to start for either.
  const session = ["new-session", "-x", "120", "-y", "40", ...COVEY, ...args];
  const tmux = spawn("tmux", ["-u", "-C", "-f", "/dev/null", "-S", join(home, "tmux"), ...session], { cwd: home, env });
  const ended = once(tmux, "close");
  const lines = createInterface({ input: tmux.stdout });
  const order = (command: string) => tmux.stdin.write(`${command}\n`);
  const sight = (pattern: RegExp) =>
    new Promise<string>((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error(`The screen never showed ${pattern}.`)), 30_000);
      lines.on("line", function look(line) {
        if (!pattern.test(line)) return;
        lines.off("line", look);
        clearTimeout(timer);
        resolve(line);
      });
    });
  try {
    order("display-message -p 'pid #{pane_pid}'");
    const pid = (await sight(/^pid \d+/)).slice(4);
    const hasUi = args[0] === "chat";
    if (hasUi) await sight(/budget/).then(() => order("send-keys Go Enter"));
    for (let waited = 0; server.usage.requests <= AGENTS + 1; waited += 100) {
      if (waited > 60_000) throw new Error(`Only ${server.usage.requests} requests came.`);
      await sleep(100);
    }
    await sleep(2000);

    const [began, cpu, sent] = [performance.now(), cpuMsOf(pid), provider.sent];
    const delays: number[] = [];
    for (let count = 0; count < keys; count++) {
      await sleep(KEY_MS);
      if (!hasUi) continue;
      // No other character of the screen is Greek, and each key differs from the last.
      const key = String.fromCodePoint(0x3b1 + (count % 17));
      if (count % 10 === 0) order("send-keys C-u");
      const pressed = performance.now();
      order(`send-keys -l ${key}`);
      await sight(new RegExp(key));
      delays.push(performance.now() - pressed);
    }
    const ms = performance.now() - began;
    return { delays, cpu: ((cpuMsOf(pid) - cpu) / ms) * 100, chunks: ((provider.sent - sent) / ms) * 1000 };
  } finally {
    order("kill-server");
    await ended;
    await sleep(500);
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  }
}

function cpuMsOf(pid: string): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ").slice(11, 13) ?? [];
  return (Number(user) + Number(system)) * 10;
}
