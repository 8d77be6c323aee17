import * as z from "zod";
import { locate } from "../../workspace/files/locate.ts";
import { type Range, readFile } from "../../workspace/files/read.ts";
import { tool } from "../tool.ts";
import { readAccess } from "./read-access.ts";

export const read = tool({
  name: "read",
  description:
    "Read a text file or an image. For part of a long file, add offset (first line, from 1) and limit (lines).",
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
          text: `${location.shown} is a binary or UTF-16 file of ${file.size} bytes. Inspect it with a shell command.`,
          failed: true,
        };
      case "text":
        return file.next ? `${file.text}\n${readOn(file.next, file.size)}` : file.text || "[The file is empty.]";
    }
  },
});

function readOn({ offset, column }: Range, size: number): string {
  return `[The file has ${size} bytes. Read on with offset=${offset}${column ? `, column=${column}` : ""}.]`;
}
