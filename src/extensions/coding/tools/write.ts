import * as z from "zod";
import { tool } from "../../../tools/tool.ts";
import { locate } from "../../../workspace/files/locate.ts";
import { writeFile } from "../files/change.ts";
import { writeAccess } from "./access.ts";

export const write = tool({
  name: "write",
  description: "Create a file with its folders, or replace one that you have read.",
  effect: "write",
  input: z.object({ path: z.string().refine((path) => !path.endsWith("/"), "must name a file"), content: z.string() }),
  access: writeAccess,
  run({ path, content }, context) {
    const location = locate(context.workspace, path);
    const { isNew, size } = writeFile(location, content, context);
    const kept = size === Buffer.byteLength(content) ? "" : " It keeps its encoding and line ends.";
    return `${isNew ? "Created" : "Replaced"} ${location.shown} (${size} bytes).${kept}`;
  },
});
