/** Runs small jobs on a real model, and counts how often it finishes them. See docs/live-model.md. */
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { messageOf } from "../../src/core/errors.ts";
import { brief } from "../../src/core/text.ts";
import { codingTools, type Event, openSession } from "../../src/index.ts";
import { JOBS, type Job } from "./jobs.ts";

const command = new Command("npm run test:live --")
  .requiredOption("--base-url <url>", "a chat completions server, such as http://127.0.0.1:8080/v1")
  .requiredOption("--model <id>", "the model's id on that server")
  .option("--runs <n>", "runs of each job", wholeNumber, 3)
  .option("--max-steps <n>", "model requests in a turn", wholeNumber, 5)
  .addOption(new Option("--jobs <names...>", "which jobs").choices(Object.keys(JOBS)).default(Object.keys(JOBS)))
  .option("--verbose", "print each reply and tool result")
  .parse();
const { baseUrl, model, runs, maxSteps, jobs, verbose } = command.opts();

await fetch(`${baseUrl.replace(/\/$/, "")}/models`, { signal: AbortSignal.timeout(30_000) }).catch((error) =>
  command.error(`No model server answers at ${baseUrl} (${messageOf(error.cause ?? error)}). See docs/live-model.md.`),
);

const summary: string[] = [];
const toolErrors: string[] = [];
for (const name of jobs) {
  const outcomes: Record<string, boolean>[] = [];
  for (let run = 1; run <= runs; run++) {
    console.log(`${name}, run ${run}`);
    const checks = await attempt(JOBS[name]()).catch((error) => command.error(messageOf(error)));
    const missed = Object.keys(checks).filter((check) => !checks[check]);
    console.log(missed.length > 0 ? `  Not finished. Missing: ${missed.join(", ")}.` : "  Finished.");
    outcomes.push(checks);
  }
  const finished = outcomes.filter((checks) => Object.values(checks).every(Boolean)).length;
  const parts = Object.keys(outcomes[0]).map((check) => `${check} ${outcomes.filter((each) => each[check]).length}`);
  summary.push(`${name}: finished ${finished} of ${runs} (${parts.join(", ")})`);
}
console.log(`\n${model}\n${summary.join("\n")}\n\nTool errors: ${toolErrors.length}`);
for (const [error, all] of Map.groupBy(toolErrors, String)) console.log(`${all.length} x ${error}`);

async function attempt(job: Job): Promise<Record<string, boolean>> {
  const top = realpathSync(mkdtempSync(join(tmpdir(), "covey-live-")));
  using _scratch = { [Symbol.dispose]: () => rmSync(top, { recursive: true, force: true }) };
  const [cwd, user] = [join(top, "work"), join(top, "user")];
  for (const folder of [cwd, user]) mkdirSync(folder);
  for (const [path, text] of Object.entries(job.files)) writeFileSync(join(cwd, path), text);

  await using session = await openSession({
    cwd,
    home: join(top, "data"),
    env: { PATH: process.env.PATH, HOME: user, COVEY_API_KEY: process.env.COVEY_API_KEY },
    model: `compatible/${model}`,
    baseUrl,
    tools: codingTools(),
    // The jobs only read, and a confused model may try anything.
    permissions: "read-only",
    deny: ["web_fetch", "bash"],
    maxSteps,
    maxAgents: 4,
    retries: 1,
    // A model on one core is silent for minutes while it reads a cold prompt.
    streamTimeout: 1800,
  });
  const events: Event[] = [];
  using _watch = session.subscribe((event) => {
    if (event.type === "delta") return;
    events.push(event);
    if (event.type === "tool_finished" && event.failed)
      toolErrors.push(`${event.tool}: ${brief(event.body.text, 200)}`);
    const line = describe(event);
    if (line) console.log(`  ${event.agent} ${line}`);
  });
  const checks = await job.run(session, events);
  if (!events.some(({ type }) => type === "replied")) throw new Error(`${model} at ${baseUrl} answered no request.`);
  return checks;
}

function describe(event: Event): string | undefined {
  if (event.type === "turn_ended" && event.stop_reason !== "done") {
    return `ended with ${event.stop_reason}${event.error ? `: ${event.error}` : ""}`;
  }
  if (event.type === "suspended") return `paused: ${event.message}`;
  if (!verbose) return undefined;
  if (event.type === "tool_finished") return `got ${JSON.stringify(event.body.text)}`;
  if (event.type !== "replied") return undefined;
  const parts = event.body.content.map((part) =>
    part.type === "tool-call" ? `${part.toolName}(${JSON.stringify(part.input)})` : JSON.stringify(part.text),
  );
  return `said ${parts.join(" ")} [${event.usage.cached_input_tokens} of ${event.usage.input_tokens} cached]`;
}

function wholeNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number, 1 or more.");
  return Number(text);
}
