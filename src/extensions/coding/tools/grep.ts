import * as z from "zod";
import { tool } from "../../../tools/tool.ts";
import { grepFiles } from "../files/search.ts";
import { readAccess } from "./access.ts";

export const grep = tool({
  name: "grep",
  description: "Search file contents by regular expression. Skips git-ignored files.",
  effect: "read",
  input: z.object({
    pattern: z.string(),
    path: z.string().optional().describe('Default: "."'),
    glob: z.string().optional().describe("Such as *.ts"),
    ignore_case: z.boolean().optional(),
    context: z.int().min(0).optional().describe("Lines around a match"),
  }),
  access: readAccess,
  async run({ ignore_case, ...query }, context) {
    const { lines, cut } = await grepFiles({ ...query, ignoreCase: ignore_case }, context);
    if (cut) lines.push("[There are more matches. Narrow the pattern, path or glob.]");
    return lines.join("\n") || "No matches. Git-ignored files are searched only if path names them.";
  },
});
