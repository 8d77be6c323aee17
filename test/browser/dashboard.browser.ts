/** The built page in Chromium, on real sessions with a scripted model. */
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { listen } from "../../src/client/listen.ts";
import { codingTools } from "../../src/index.ts";
import { call } from "../../src/testing/index.ts";
import { serveDashboard } from "../../src/web/dashboard.ts";
import { latch, next, scratch, spawn, start } from "../kit.ts";
import { answer, fakes } from "../runners/fakes.ts";
import { BROKEN, crashed, flow } from "../workflow/kit.ts";
import { launchChromium } from "./chromium.ts";

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

/** Any error in the page, or request to another server, fails the test. */
async function open(places, route = "", through = async (url) => url) {
  const dashboard = await serveDashboard(places);
  const url = await through(dashboard.url);
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    await dashboard[Symbol.asyncDispose]();
    expect(faults).toEqual([]);
  });
  await page.goto(url + route);
  const shows = (selector) => expect.poll(async () => (await page.locator(selector).allInnerTexts()).join("\n"));
  const press = (name) => page.getByRole("button", { name }).click();
  return { page, shows, press };
}

function steerable({ session }) {
  const channel = listen(session);
  onTestFinished(() => channel[Symbol.asyncDispose]());
  return `#session=${session.id}`;
}

test("a finished session shows its tree, path, spend, mail, diffs and board, and replays", async () => {
  const markup = '<img src="x" onerror="throw 1"> ![a](x.png) [b](javascript:throw) \u202eabc';
  const script = {
    "/root": [
      [call("board_create", { title: "Tidy up", owner: "/root" }), spawn("quick"), spawn("slow")],
      [call("wait_agent", { targets: ["quick", "slow"] })],
      "All **done**.",
    ],
    "/root/quick": [markup],
    "/root/slow": [
      [call("read", { path: "a.txt" })],
      [call("edit", { path: "a.txt", old_text: "old", new_text: "new" })],
      async () => {
        await session.agent("quick").wait();
        return { text: "Edited.", delayMs: 20 };
      },
    ],
  };
  const options = { places: scratch({ "a.txt": "old\n" }), tools: codingTools(), team: true };
  const { session, places } = await start(script, options);
  await session.run("Fix the file");
  await session.close();

  const { page, shows, press } = await open(places);
  await page.getByRole("link", { name: /Fix the file/ }).click();
  await shows("[role=treeitem] strong").toBe("root\nquick\nslow");
  await shows("[role=log] .markdown strong").toContain("done");
  await shows(".call summary").toMatch(/wait_agent\s+quick, slow/);
  await page.getByLabel("Only the path").check();
  await shows(".rows .lane").toMatch(/^root\s+slow\s*$/);

  await page.getByRole("tree").press("ArrowDown");
  await shows("[role=log]").toContain('<img src="x" onerror="throw 1"> ![a](x.png) b (javascript:throw) \\u202eabc');
  expect(await page.locator(".panes :is(img, a)").count()).toBe(0);

  await press(/^spend/i);
  await shows(".total").toMatch(new RegExp(`All agents\\s+${session.usage.requests}\\s`));
  await press(/^mail/i);
  await shows(".cards").toMatch(/root\s+→\s+slow[^→]+Job of slow/);
  await press(/^changes/i);
  await shows(".diff span").toMatch(/- old\s+\+ new/);
  await press(/^board/i);
  await shows("[aria-label=Pending]").toContain("Tidy up");

  await page.getByRole("slider").fill("4");
  await shows("[role=treeitem] strong").toBe("root");
  await shows("[role=log]").toContain("Fix the file");
  await shows("[role=log]").not.toContain("All done");
  await page.getByRole("slider").press("End");
  await shows("[role=treeitem] strong").toBe("root\nquick\nslow");

  const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  const light = await background();
  await press("Dark theme");
  expect(await background()).not.toBe(light);
});

test("a live session is approved, watched as it streams, messaged and interrupted", async () => {
  const script = {
    "/root": [
      [call("write", { path: "b.txt", content: "fresh" })],
      ({ last }) => (last.includes("Wrap up") ? "Wrapped up." : { text: "Half a thought", hang: true }),
    ],
  };
  const started = await start(script, { tools: codingTools(), permissions: "ask" });
  const { shows, press, page } = await open(started.places, steerable(started));
  await shows("[role=log]").toContain("no turn");
  const run = started.session.run("Write it");
  await shows("[aria-label=Approval]").toContain("+ fresh");
  await shows(".agent .pill").toBe("needs approval");
  await press("Allow once");
  await shows("[role=log]").toContain("Half a thought");
  expect(readFileSync(join(started.places.cwd, "b.txt"), "utf8")).toBe("fresh");

  await press("Interrupt");
  expect((await run).stop_reason).toBe("interrupted");
  await shows("[role=log]").toMatch(/Half a thought.*interrupted/s);
  await page.getByLabel("Message").fill("Wrap up");
  await page.getByLabel("Message").press("Enter");
  await shows("[role=log]").toContain("Wrapped up.");
});

test("a workflow's nodes change live, and a dropped connection leaves no gap", async () => {
  const gate = latch();
  const nodes = {
    plan: { prompt: "plan" },
    good: { needs: "plan", run: "echo built" },
    bad: { needs: "plan", prompt: "bad" },
    last: { needs: "good bad", prompt: "last" },
  };
  const started = await flow({ nodes }, ({ agent }) => (agent === "/root/plan" ? gate.pass("planned") : BROKEN));
  const route = steerable(started);
  const run = started.run();
  await gate.reached;

  const sockets = new Set();
  let isDown = false;
  const relay = async (url) => {
    const target = new URL(url);
    const { port } = target;
    const server = createServer((socket) => {
      if (isDown) return socket.destroy();
      sockets.add(socket.on("error", () => {}));
      socket.pipe(connect(Number(port), "127.0.0.1").on("error", () => {})).pipe(socket);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    target.port = server.address().port;
    return target.href;
  };
  const { page, shows, press } = await open(started.places, route, relay);
  await shows(".node.running strong").toBe("plan");
  expect(await page.locator(".graph path").count()).toBe(4);
  const copy = crashed(started.places);

  isDown = true;
  for (const socket of sockets) socket.destroy();
  await shows("[role=alert]").toContain("lost");
  gate.open();
  await run;
  isDown = false;
  const { seq } = started.session.state;
  await shows(".replay small").toBe(`${seq} / ${seq} events`);
  await shows(".node.bad strong").toBe("bad");
  await shows(".node.off").toMatch(/last\s+skipped/);
  await press(/completed good/);
  await shows(".details").toContain("built");

  await press(/^timeline/i);
  await shows(".lane[data-critical=true]").toContain("plan");

  await page.goto(page.url().replace(/#.*/, route));
  await shows(".agent h2").toBe("/root/bad");
  await shows("[role=log]").toContain("rejected the request");
  await shows("[role=log]").not.toMatch(/rejected the request.*rejected the request/s);

  const afterCrash = await open(copy, route);
  await afterCrash.shows(".notice").toContain("covey resume");
  await afterCrash.shows(".node.warn strong").toBe("plan");
});

test("one connection follows a session from process to process, with its tasks, dreams and runners", async () => {
  const { places } = fakes([answer("From Codex.")]);
  const first = await start(() => "Learning: It builds with make.", { places });
  const { id } = first.session;
  const { page, shows } = await open(places, `#session=${id}`);
  await shows(".replay .pill").toBe("watch only");
  const streams = [];
  page.on("request", (request) => /stream\?from/.test(request.url()) && streams.push(request.url()));
  await first.session.run("Go");
  await shows("[role=log]").toContain("It builds with make.");
  await first.session.close();
  await shows(".replay .pill").toBe("closed");

  const second = await start({}, { places, resume: id, runner: "codex" });
  const { session } = second;
  steerable(second);
  await shows(".replay .pill").toBe("live");
  const gate = latch();
  const run = ({ progress }) => gate.pass(progress("page 2 of 9")).then(() => ({ text: "" }));
  const task = session.tasks.launch({ kind: { name: "crawl", letter: "c" }, description: "Crawl", run });
  await shows(".task").toMatch(/Crawl\s+crawl\s+·\s+page 2 of 9/);
  gate.open();
  await session.tasks.wait(task.id);
  await session.spawn({ name: "other", message: "Job" }).wait();
  await shows("[role=treeitem]").toMatch(/other\s+on codex/);

  const progress = next(session, ({ type }) => type === "task_progress");
  await Promise.all([next(session, ({ type }) => type === "task_ended"), session.dream({ force: true })]);
  await shows(".replay small").toContain(`/ ${session.state.seq} `);
  await page.getByRole("slider").fill(String((await progress).seq));
  await shows(".task").toMatch(/memory\s+dream\s+·\s+reading session 1 of 1/);
  expect(streams).toEqual([]);
});

test("a large graph opens legibly at its first node, and can be fitted whole", async () => {
  const leaves = Array.from({ length: 80 }, (_, at) => [`leaf${at}`, { needs: "plan", prompt: "leaf" }]);
  const started = await flow({ nodes: { plan: { prompt: "plan" }, ...Object.fromEntries(leaves) } }, () => "Done.");
  await started.run();
  const { page, press, shows } = await open(started.places, `#session=${started.session.id}`);
  const box = (name) => page.getByTitle(`${name}: completed`).boundingBox();
  const isInSight = async (name) => {
    const [node, frame] = [await box(name), await page.locator(".graph").boundingBox()];
    return node.y >= frame.y && node.y + node.height <= frame.y + frame.height;
  };
  expect((await box("plan")).height).toBeGreaterThan(15);
  await expect.poll(() => isInSight("plan")).toBe(true);
  await press("Fit");
  await expect.poll(async () => [await isInSight("leaf0"), await isInSight("leaf79")]).toEqual([true, true]);

  await press(/^spend/i);
  await shows(".spend .aside").toMatch(/ of 10M$/);
});
