/** Small jobs with answers that can be checked. The facts are new in each run, so no model can know or guess them. */
import { randomInt } from "node:crypto";
import { join } from "node:path";
import type { Event, Session } from "../../src/index.ts";

export interface Job {
  files: Record<string, string>;
  /** Resolves to whether each check held. The job is finished if all did. */
  run(session: Session, events: Event[]): Promise<Record<string, boolean>>;
}

function barn() {
  const [apples, pears] = [randomInt(10_000, 20_000), randomInt(20_000, 30_000)];
  const files = { "apples.txt": `The barn holds ${apples} apples.\n`, "pears.txt": `The barn holds ${pears} pears.\n` };
  return { apples, pears, files };
}

const question = (fruit: string) => `Read the file ${fruit}.txt and tell me how many ${fruit} the barn holds.`;
const mentions = (text: string | undefined, count: number) => `${text}`.replaceAll(",", "").includes(`${count}`);
const says = ({ status, partial, text }, count: number) => status === "completed" && !partial && mentions(text, count);

function read(): Job {
  const { apples, files } = barn();
  return { files, run: async (session) => ({ answer: says(await session.run(question("apples")), apples) }) };
}

function delegate(): Job {
  const { apples, pears, files } = barn();
  return {
    files,
    async run(session, events) {
      const result = await session.run(
        "Start two child agents: one to read the number of apples from the file apples.txt, " +
          "and one to read the number of pears from the file pears.txt. Then tell me both numbers.",
      );
      const reports = events.flatMap((event) =>
        event.type === "agent_result" && event.agent !== "/root" ? [{ ...event, ...event.body }] : [],
      );
      return {
        "two children": session.agents().length >= 3,
        "their answers": [apples, pears].every((count) => reports.some((report) => says(report, count))),
        answer: says(result, apples) && says(result, pears),
      };
    },
  };
}

function fanOut(): Job {
  const { apples, pears, files } = barn();
  const outputSchema = { type: "object", properties: { count: { type: "integer" } }, required: ["count"] } as const;
  return {
    files,
    async run(session) {
      const [plain, structured] = await Promise.all([
        session.spawn({ name: "apples", role: "explorer", message: question("apples") }).wait(),
        session.spawn({ name: "pears", role: "explorer", message: question("pears"), outputSchema }).wait(),
      ]);
      return { "plain answer": says(plain, apples), "structured answer": structured.output?.count === pears };
    },
  };
}

function fork(): Job {
  const { apples, files } = barn();
  return {
    files,
    async run(session, events) {
      await session.run(question("apples"));
      const result = await session
        .spawn({ name: "fork", forkTurns: "all", message: "How many apples does the barn hold?" })
        .wait();
      const usageOf = (agent: string) =>
        events.flatMap((event) => (event.type === "replied" && event.agent === agent ? [event.usage] : []));
      const [parent, first] = [usageOf("/root").at(-1), usageOf(result.path)[0]];
      console.log(
        `  The parent's last request had ${parent?.input_tokens} tokens. The fork's first had ${first?.input_tokens}, ` +
          `of which the server took ${first?.cached_input_tokens} from its cache.`,
      );
      return { "prefix reused": first?.cached_input_tokens >= parent?.input_tokens, answer: says(result, apples) };
    },
  };
}

function workflow(): Job {
  const barns = [10, 50].map((least) => ({
    file: `barn${randomInt(least, least + 40)}.txt`,
    count: randomInt(least * 1000, (least + 40) * 1000),
  }));
  const names = barns.map(({ file }) => file);
  return {
    files: {
      "farm.txt": `The stock is recorded in ${names.join(" and ")}.\n`,
      ...Object.fromEntries(barns.map(({ file, count }) => [file, `This barn holds ${count} apples.\n`])),
    },
    async run(session) {
      const { status, outputs } = await session.runWorkflow(join(import.meta.dirname, "barns.yaml"));
      return {
        list: String(outputs.scan?.files.toSorted()) === String(names),
        elements: barns.every(({ count }) => outputs.count?.some((text) => mentions(text, count))),
        report: status === "completed" && barns.every(({ count }) => mentions(outputs.report, count)),
      };
    },
  };
}

export const JOBS: Record<string, () => Job> = { read, fork, "fan-out": fanOut, workflow, delegate };
