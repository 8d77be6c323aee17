/** The desk in a terminal. README.md has the commands. */
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline/promises";
import { parseArgs } from "node:util";
import type { Approver, RunResult } from "covey-agents";
import { scriptedModel } from "covey-agents/testing";
import { openDesk } from "./desk.ts";
import { script } from "./script.ts";
import { Shop } from "./shop.ts";

const TOUR = [
  "Where is my order A-100?",
  "Text me about A-100, please.",
  "My server came crushed. Refund 8000 for A-200.",
  "My old router keeps dropping the wifi.",
];

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    model: { type: "string" },
    customer: { type: "string", default: "C-1" },
    person: { type: "boolean" },
    resume: { type: "string" },
  },
});

const askPerson: Approver = async ({ reason, recommendation, evidence, signal }) => {
  using terminal = createInterface({ input: process.stdin, output: process.stdout });
  terminal.on("SIGINT", () => process.exit(130));
  console.log(`  ${reason}\n  Recommended: ${recommendation}\n  Evidence: ${evidence?.join("; ")}`);
  const reply = (await terminal.question("  Approve? (yes, or why not) ", { signal })).trim();
  return /^y(es)?$/i.test(reply) ? { verdict: "once" } : { verdict: "deny", reason: reply };
};

const folder = values.resume ?? mkdtempSync(join(tmpdir(), "support-desk-"));
const shop = new Shop(folder);
await using desk = await openDesk(shop, shop.customer(values.customer), {
  model: values.model ?? scriptedModel(script),
  cwd: folder,
  home: join(folder, "covey"),
  resume: values.resume && "last",
  approve: values.person ? askPerson : undefined,
});
console.log(`Model: ${values.model ?? "scripted"}. Folder: ${folder}`);

desk.session.subscribe((event) => {
  if (event.type === "tool_started") console.log(`  ${event.tool}`);
  if (event.type === "approval_requested") console.log("  waiting for the supervisor");
});

function show({ text, error, suspended }: RunResult): void {
  const { role } = desk.session.agent("/root");
  const trouble = error ?? suspended?.message;
  console.log(`${role}: ${trouble ?? text.replace(/\n+/g, " ")}`);
  if (trouble) process.exitCode = 1;
}

if (desk.session.suspended) show(await desk.session.run());
for (const message of positionals.length > 0 || values.resume ? positionals : TOUR) {
  console.log(`\ncustomer: ${message}`);
  show(await desk.answer(message));
}
