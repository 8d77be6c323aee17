import { execFile } from "node:child_process";

const INTERVAL_MS = 500;

/** The highest sum that it sees of the resident sizes of all processes below one. GNU time knows only the largest. */
export function watchTree(top: number) {
  const peak = { kibibytes: 0, [Symbol.dispose]: () => clearInterval(timer) };
  const timer = setInterval(() => {
    execFile("ps", ["-Ao", "pid=,ppid=,rss="], (_error, table) => {
      const rows = table.split("\n").map((line) => line.trim().split(/\s+/).map(Number));
      const below = (parent: number): number =>
        rows.reduce((sum, [pid = 0, ppid, rss = 0]) => (ppid === parent ? sum + rss + below(pid) : sum), 0);
      peak.kibibytes = Math.max(peak.kibibytes, below(top));
    });
  }, INTERVAL_MS);
  return peak;
}
