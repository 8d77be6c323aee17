/** How long a large session takes to open in Chromium, from the address to the drawn tree and timeline. */
import { sessionFolders } from "../src/session/stored.ts";
import { serveDashboard } from "../src/web/dashboard.ts";
import { launchChromium } from "../test/browser/chromium.ts";
import { program } from "./contestants/index.ts";
import { children } from "./jobs.ts";
import { median, run, scratch } from "./race.ts";
import type { Row, Workload } from "./report.ts";

export const dashboard: Workload = async ({ quick, rounds }) => {
  await using browser = await launchChromium();
  const rows: Row[] = [];
  for (const count of quick ? [2000] : [2000, 20_000]) {
    using places = scratch();
    const { stdout } = await run(program("covey-scale", "200", String(count - 200)), children(count), places);
    await using server = await serveDashboard({ home: places.data });
    const [folder] = sessionFolders({ home: places.data });
    const seconds: number[] = [];
    for (let round = 0; round < rounds; round++) {
      // A new page has a cache of its own.
      await using page = await browser.newPage();
      const start = performance.now();
      await page.goto(`${server.url}#session=${folder?.id}`, { waitUntil: "commit" });
      await page.waitForFunction(isDrawn, count + 1);
      seconds.push((performance.now() - start) / 1000);
    }
    const [agents, events] = [count, JSON.parse(stdout).events].map((each) => each.toLocaleString("en"));
    const name = `Dashboard opens ${agents} agents (${events} events)`;
    rows.push({ name, unit: "s", covey: median(seconds), target: count === 2000 ? { most: 2 } : undefined });
  }
  return rows;
};

/** Runs in the page. */
function isDrawn(agents: number) {
  const [figure, ...parts] = ["[data-figure=agents] dd", "[role=treeitem]", ".rows .lane"].map((selector) =>
    document.querySelector(selector),
  );
  return figure?.textContent === String(agents) && parts.every(Boolean);
}
