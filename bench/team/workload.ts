import { join } from "node:path";
import { call, type Script } from "../../src/testing/index.ts";
import { run } from "../race.ts";
import type { Workload } from "../report.ts";

const MESSAGES_A_STEP = 250;

/** Races decide how many requests these jobs take, so the contestant checks the work instead. */
async function sample(name: string, size: number, script: Script): Promise<Record<string, number>> {
  const job = {
    requests: 0,
    script: ((request) => {
      job.requests++;
      return script(request);
    }) as Script,
  };
  const program = join(import.meta.dirname, "contestant.js");
  return JSON.parse((await run((url) => [program, url, "0", name, String(size)], job)).stdout);
}

export const output: Workload = async () => {
  const { addedBytes = Number.NaN } = await sample("output", 1e9, ({ task, last }) =>
    last.includes("task b") || last.includes("<task-notification")
      ? "done"
      : [call("bash", { command: `yes 'a line of output' | head -c ${task}`, run_in_background: true })],
  );
  return [{ name: "1 GB of shell output: added memory", unit: "MB", covey: addedBytes / 1e6, target: { most: 50 } }];
};

export const mail: Workload = async () => {
  const count = 10_000;
  const { cpu = Number.NaN, wall = Number.NaN } = await sample("mail", count, ({ agent, step, text }) => {
    if (agent === "/root/reader") return String(text.split("PING").length - 1);
    if (step * MESSAGES_A_STEP >= count) return "sent";
    return Array.from({ length: MESSAGES_A_STEP }, () => call("send_message", { target: "reader", message: "PING" }));
  });
  const name = "10,000 messages between two agents";
  return [
    { name: `${name}: CPU`, unit: "s", covey: cpu, target: { most: 1 } },
    { name: `${name}: wall time, with the model server's`, unit: "s", covey: wall },
  ];
};

/** Claims the item that it was last pointed to, does it and completes it. */
const teammate: Script = ({ last }) => {
  const update = (id: string, status: string) => call("board_update", { id: Number(id), status });
  const held = /^#(\d+) job \(in_progress/.exec(last)?.[1];
  if (held) return [call("work", { id: Number(held) }), update(held, "completed")];
  const offered = /(?:^|Next: )#(\d+) job \(pending/m.exec(last)?.[1];
  return offered ? [update(offered, "in_progress")] : "idle";
};

export const board: Workload = async ({ quick }) => {
  const count = quick ? 1000 : 5000;
  const { twice = Number.NaN, cpu = Number.NaN, requests = Number.NaN } = await sample("board", count, teammate);
  const name = `50 teammates, ${count.toLocaleString("en")} items`;
  return [
    { name: `${name}: done twice`, unit: "items", covey: twice, target: { most: 0 } },
    { name: `${name}: requests an item`, unit: "requests", covey: requests / count, others: { least: 2 } },
    { name: `${name}: CPU an item`, unit: "ms", covey: (cpu * 1000) / count },
  ];
};
