import { call, type ServerRequest } from "../../src/testing/index.ts";
import { program } from "../contestants/index.ts";
import { reading } from "../jobs.ts";
import { run } from "../race.ts";
import type { Row, Workload } from "../report.ts";

const MODELS = { Anthropic: "anthropic/claude-sonnet-5-5", "OpenAI Responses": "openai/gpt-6.1-sol" };
const FORKS = 8;
const READS = 10;
const RESULT_BYTES = 20_000;
/** As shares of the price of fresh input. */
const WRITE_PRICE = 1.25;
const READ_PRICE = 0.1;

export const fork: Workload = async () => {
  const rows: Row[] = [];
  for (const [format, model] of Object.entries(MODELS)) {
    const without = await forking(model, 0);
    const { share, disk } = await forking(model, FORKS);
    const name = `${FORKS} forks of 200 KB, ${format}`;
    rows.push(
      { name: `${name}: share of the uncached price`, unit: "%", covey: share * 100, target: { most: 15 } },
      { name: `${name}: added on disk`, unit: "KB", covey: (disk - without.disk) / 1000, target: { most: 100 } },
    );
  }
  return rows;
};

async function forking(model: string, count: number) {
  const firstRequests: ServerRequest[] = [];
  const spawn = call("spawn_agent", { message: "Go on.", fork_turns: "all", run_in_background: false });
  const script = reading(READS, RESULT_BYTES, (request) => {
    if (request.agent !== "/root") firstRequests.push(request as ServerRequest);
    // With no delay, a fork that left too early would still find its sibling's prefix in the cache.
    return request.step === READS && count > 0 ? Array(count).fill(spawn) : { text: "Done.", delayMs: 200 };
  });
  const requests = READS + 1 + (count > 0 ? count + 1 : 0);
  const { disk } = await run(program("covey", model), { script, requests, resultBytes: RESULT_BYTES });

  let [billed, uncached] = [0, 0];
  for (const usage of firstRequests.flatMap(({ usage }) => usage ?? [])) {
    const { input_tokens: all, cached_input_tokens: read, cache_write_tokens: written } = usage;
    billed += all - read - written + read * READ_PRICE + written * WRITE_PRICE;
    uncached += all;
  }
  return { share: billed / uncached, disk };
}
