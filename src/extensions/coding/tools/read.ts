import * as z from "zod";
import { tool } from "../../../tools/tool.ts";
import { locate } from "../../../workspace/files/locate.ts";
import { type Range, readFile } from "../files/read.ts";
import { readAccess } from "./access.ts";

const LOSSY = "[The file isn't UTF-8. \uFFFD stands for its other bytes, and edit can change the ASCII between them.]";
const NOTEBOOK =
  "[These are a notebook's cells, not the lines of its JSON. edit changes a cell's source, " +
  "and a line [cell: code] or [cell: markdown] in new_text starts a new cell.]";

export const read = tool({
  name: "read",
  description:
    "Read a text file, with line numbers, or an image. For part of a long file, add offset (first line, from 1) and limit (lines).",
  effect: "read",
  input: z.object({
    path: z.string(),
    offset: z.int().min(0).optional(),
    limit: z.int().min(1).optional(),
    column: z.int().min(0).optional().describe("To read on in a long line"),
  }),
  access: readAccess,
  async run({ path, offset, limit, column }, context) {
    const location = locate(context.workspace, path);
    const file = await readFile(location, { offset: offset || 1, limit, column }, context.signal);
    context.saw({ path: location.shown, version: file.version });
    switch (file.kind) {
      case "image":
        return { text: `${location.shown} (${file.image.mediaType}, ${file.size} bytes)`, images: [file.image] };
      case "binary":
        return {
          text: `${location.shown} is a binary file of ${file.size} bytes, or text of an unknown encoding.`,
          failed: true,
        };
      default: {
        const notes = [
          file.isLossy && LOSSY,
          file.kind === "notebook" && NOTEBOOK,
          file.next && readOn(file.next, file.size),
        ];
        return [file.text || "[The file is empty.]", ...notes.filter(Boolean)].join("\n");
      }
    }
  },
});

function readOn({ offset, column }: Range, size: number): string {
  return `[The file has ${size} bytes. Read on with offset=${offset}${column ? `, column=${column}` : ""}.]`;
}
