import type { SessionOptions } from "../config/options.ts";
import { loadSetup } from "../config/setup.ts";
import { Refusal } from "../core/errors.ts";
import type { DreamOptions, DreamResult } from "../extensions/memory/dream.ts";
import { dreamDepsOf } from "../extensions/memory/dreamer.ts";
import { openSession } from "./open.ts";

const REFINE_BUDGET = 50_000;

const REFINE = `Below are notes on a software project, collected from earlier work on it. Draw from them at most five higher-level lessons that would save a newcomer time, and that the notes support but don't already state. Write each on a line of its own that begins with "Learning: ". If there are none, say so.`;

/** With no tools, not even those of the user's MCP servers, the pass is one request and can't act on the notes. */
const READER = { name: "refiner", description: "Reads a project's notes.", tools: [] };

/** What `dream` takes. */
export interface DreamRequest extends DreamOptions, SessionOptions {
  /** Adds one pass by `model`, within `budget`: 50,000 tokens unless you say otherwise. */
  refine?: boolean;
}

/** Dreams about the project at `cwd`, outside any session. */
export async function dream({
  force,
  dryRun,
  signal,
  progress,
  refine,
  ...options
}: DreamRequest = {}): Promise<DreamResult> {
  if (refine && dryRun) throw new Refusal("A dry run makes no request, so it can't refine.");
  const setup = await loadSetup(options);
  const ask = async (notes: string) => {
    await using session = await openSession({
      ...options,
      budget: options.budget ?? REFINE_BUDGET,
      roles: [READER],
      role: READER.name,
      coordinator: false,
      maxDepth: 0,
      dream: false,
    });
    const { stop_reason, error, suspended } = await session.run(
      `${REFINE}\n\n${notes.replace(/remember/gi, "recall")}`,
    );
    if (stop_reason === "done") return session.folder;
    throw new Error(`Refining failed, and the memory is as it was. ${error ?? suspended?.message ?? stop_reason}`);
  };
  const { dream: dreamOn } = await import("../extensions/memory/dream.ts");
  return await dreamOn(
    { ...dreamDepsOf(setup), refine: refine ? ask : undefined },
    { force, dryRun, signal, progress },
  );
}
