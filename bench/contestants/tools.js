/** The two tools of the job, for the peers that take a zod schema. */
import * as z from "zod";
import { contentsOf } from "./contents.js";

export const [baseURL, resultBytes] = process.argv.slice(2);
export const INSTRUCTIONS = "You are a helpful assistant.";
export const MAX_STEPS = 1000;

export const READ = {
  description: "Read a file.",
  schema: z.object({ path: z.string() }),
  run: async ({ path }) => contentsOf(path, Number(resultBytes)),
};

export const SPAWN = { description: "Run a child agent.", schema: z.object({ message: z.string() }) };
