// The example imports the built package by its name.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { scriptedModel } from "covey-agents/testing";
import { expect, onTestFinished, test } from "vitest";
import { openDesk } from "../../examples/support-desk/desk.ts";
import { script } from "../../examples/support-desk/script.ts";
import { Shop } from "../../examples/support-desk/shop.ts";
import { eventsOf, scratch } from "../kit.ts";

const MAIN = join(import.meta.dirname, "../../examples/support-desk/main.ts");
const logOf = (folder, name) => readFileSync(join(folder, `${name}.log`), "utf8");
const folderIn = (output) => /Folder: (.*)/.exec(output)[1];

function terminal() {
  const { cwd, env } = scratch();
  const options = { cwd, env: { ...env, TMPDIR: cwd }, encoding: "utf8" };
  return { options, run: (args, input = "") => execFileSync(process.execPath, [MAIN, ...args], { ...options, input }) };
}

async function open(id, { shop, play = script, ...options } = {}) {
  const places = scratch();
  shop ??= new Shop(places.cwd);
  const desk = await openDesk(shop, shop.customer(id), { ...places, model: scriptedModel(play), ...options });
  onTestFinished(() => desk[Symbol.asyncDispose]());
  return { ...desk, folder: places.cwd };
}

test("the tour looks up, texts, escalates and hands off", () => {
  const output = terminal().run([]);
  expect(output).toContain("Model: scripted.");
  expect(output).toContain("front-desk: A-100: one router, for 120. Shipment: in transit");
  expect(output).toMatch(/waiting for the supervisor\n {2}refund\n.*Refunded 8000 for A-200\. \[Approved: The carrier/);
  expect(output).toContain("specialist-1: I have the brief.");
  expect(logOf(folderIn(output), "texts")).toBe('555-0101 "We are tracking A-100 for you."\n');
});

test("a large refund waits for a person through a kill, and is then paid exactly once", async () => {
  const { options, run } = terminal();
  const first = spawn(process.execPath, [MAIN, "--person", "Refund 8000 for A-200"], options);
  onTestFinished(() => first.kill("SIGKILL"));
  let output = "";
  first.stdout.on("data", (text) => {
    output += text;
    if (output.includes("Approve?")) first.kill("SIGKILL");
  });
  expect(await once(first, "close")).toEqual([null, "SIGKILL"]);
  const folder = folderIn(output);
  expect(logOf(folder, "refunds")).toBe("");

  const resume = ["--person", "--resume", folder];
  expect(run(resume, "yes\n")).toMatch(/box crushed\n.*Approve\?.* refund\nfront-desk: Refunded 8000 for A-200\.\n$/);
  expect(run(resume)).not.toContain("refund");
  expect(run([...resume, "Refund 8000 for A-200"])).toContain("A-200 is already refunded");
  expect(logOf(folder, "refunds")).toBe("A-200 8000\n");
});

test.each([
  ["one at the limit is paid at once", "C-1", "5000 for A-200", "A-200 5000\n", "Refunded"],
  ["one over it needs a yes", "C-1", "5001 for A-200", "", "denied: Ask for photos"],
  ["the VIP desk needs none", "C-2", "9000 for A-300", "A-300 9000\n", "Refunded"],
])("of refunds, %s", async (_name, customer, what, paid, answer) => {
  const desk = await open(customer, { approve: () => ({ verdict: "deny", reason: "Ask for photos." }) });
  expect((await desk.answer(`Refund ${what}`)).text).toContain(answer);
  expect(logOf(desk.folder, "refunds")).toBe(paid);
});

test("look-ups overlap, a text is a task, and another customer's order is out of reach", async () => {
  const { answer, session } = await open("C-1");
  expect((await answer("Where is A-300?")).text).toContain("This customer has no order A-300");
  const steps = (await eventsOf(session)).map(({ type }) => type).filter((type) => type.startsWith("tool_"));
  expect(steps).toEqual(["tool_started", "tool_started", "tool_finished", "tool_finished"]);
  await answer("Text me");
  expect(session.tasks.list().at(-1)).toMatchObject({ description: "send_text", status: "completed" });
});

test("a triage query that fails leaves the other's note", async () => {
  const play = ({ agent, task, text }) =>
    agent === "/root" ? text : task.includes("mood") ? { error: { status: 400 } } : "English";
  const { answer } = await open("C-1", { play });
  expect((await answer("Hello")).text).toContain("mood: unknown; language: English.");
});

test("a problem goes to a specialist who is free, and stays at the front when none is", async () => {
  const shop = new Shop(scratch().cwd);
  const other = { id: "C-9" };
  shop.takeSpecialist(other);
  const [first, second] = [await open("C-1", { shop }), await open("C-2", { shop })];
  const roleOf = ({ session }) => session.state.agents.get("/root").spec.role;
  await first.answer("My router is down");
  expect((await second.answer("My router is down")).text).toContain("No specialist is free");
  shop.releaseSpecialist(other);
  await second.answer("My router is still down");
  expect([roleOf(first), roleOf(second)]).toEqual(["specialist-2", "specialist-1"]);
});
