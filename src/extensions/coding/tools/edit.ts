import * as z from "zod";
import { tool } from "../../../tools/tool.ts";
import { locate } from "../../../workspace/files/locate.ts";
import { editFile } from "../files/change.ts";
import { writeAccess } from "./access.ts";

export const edit = tool({
  name: "edit",
  description:
    "Replace exact text in a file, given without line numbers. old_text must match once, unless replace_all is set.",
  effect: "write",
  input: z.object({
    path: z.string(),
    old_text: z.string(),
    new_text: z.string(),
    replace_all: z.boolean().optional(),
  }),
  access: writeAccess,
  run({ path, old_text, new_text, replace_all }, context) {
    const location = locate(context.workspace, path);
    const lines = editFile(location, { oldText: old_text, newText: new_text, all: replace_all }, context);
    return `Edited ${location.shown} ${lines.length > 1 ? `in ${lines.length} places, from` : "at"} line ${lines[0]}.`;
  },
});
