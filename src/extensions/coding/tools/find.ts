import * as z from "zod";
import { tool } from "../../../tools/tool.ts";
import { findFiles } from "../files/search.ts";
import { readAccess } from "./access.ts";

export const find = tool({
  name: "find",
  description: "List files by glob, such as *.ts (at any depth) or src/**. Skips git-ignored files.",
  effect: "read",
  input: z.object({ pattern: z.string(), path: z.string().optional().describe('Default: "."') }),
  access: readAccess,
  async run({ pattern, path }, context) {
    const { lines, cut } = await findFiles(pattern, path, context);
    if (cut) lines.push("[There are more files. Narrow the pattern or path.]");
    return lines.join("\n") || "No files match. The pattern is a glob for whole names: try *name* or folder/**.";
  },
});
