import type { Result } from "../../core/result.ts";
import { failedSpawn, type SpawnOptions } from "../../tree/host.ts";
import type { AgentHandle } from "./handle.ts";

/** A message, or all that `spawn` takes. */
export type ParallelQuery = string | SpawnOptions;

/** Defaults for each query. `context` goes ahead of each message; `forkTurns` shares the root's history instead. */
export type ParallelOptions = Partial<Omit<SpawnOptions, "message">> & { context?: string };

export function parallel(
  spawn: (options: SpawnOptions) => AgentHandle,
  queries: ParallelQuery[],
  { context, ...defaults }: ParallelOptions = {},
): Promise<Result[]> {
  const ask = async (query: ParallelQuery): Promise<Result> => {
    const options = { ...defaults, ...(typeof query === "string" ? { message: query } : query) };
    let path = "";
    try {
      const child = spawn({ ...options, message: [context, options.message].filter(Boolean).join("\n\n") });
      path = child.path;
      return await child.wait();
    } catch (error) {
      return failedSpawn(path, error);
    }
  };
  return Promise.all(queries.map(ask));
}
