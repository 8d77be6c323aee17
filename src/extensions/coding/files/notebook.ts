/**
 * A Jupyter notebook is JSON, and often mostly images. `read` shows its cells, and `edit` changes their source.
 * The format is described at https://nbformat.readthedocs.io/en/latest/format_description.html.
 */
import { randomUUID } from "node:crypto";
import { stripVTControlCharacters } from "node:util";
import * as z from "zod";
import { decode } from "../../../core/encoding.ts";
import { Refusal } from "../../../core/errors.ts";
import { abridge } from "../../../core/text.ts";
import { type Replacement, replace, withLf } from "./replace.ts";

const LONGEST_OUTPUT = 2000;
const NEW_CELL = /(?:^|\n)\[cell[ \d]*: (code|markdown|raw)\](?:\n|$)/;
const ONE_CELL = "old_text must lie within the source of one cell, without its heading or its outputs.";
/** Unicode reserves these two for a program's own use, so no edit matches them. */
const HEADING = "\uFFFE";
const OUTPUT = "\uFFFF";

const multiline = z.union([z.string(), z.array(z.string()).transform((lines) => lines.join(""))]).transform(withLf);

const outputSchema = z.object({
  text: multiline.optional(),
  traceback: z.array(z.string()).optional(),
  ename: z.string().optional(),
  evalue: z.string().optional(),
  data: z.looseObject({ "text/plain": multiline.optional(), "text/markdown": multiline.optional() }).optional(),
});

const cellSchema = z.object({
  cell_type: z.string(),
  source: multiline,
  outputs: z.array(outputSchema).default([]),
  attachments: z.looseObject({}).default({}),
});

const notebookSchema = z.object({ cells: z.array(cellSchema), nbformat_minor: z.number().default(0) });

type Notebook = z.output<typeof notebookSchema>;
type Cell = z.output<typeof cellSchema>;

export function isNotebookName(path: string): boolean {
  return /\.ipynb$/i.test(path);
}

/** Undefined for what isn't a valid notebook, such as one with conflict markers. That is treated as plain text. */
export function parseNotebook(content: Buffer): Notebook | undefined {
  try {
    return notebookSchema.parse(JSON.parse(decode(content)));
  } catch {
    return undefined;
  }
}

export function showNotebook({ cells }: Notebook): string {
  const lines = cells.flatMap((cell, at) => [`[cell ${at + 1}: ${cell.cell_type}]`, cell.source, ...outputLines(cell)]);
  return lines.join("\n") || "[no cells]";
}

/** Whether it holds results or images, which a model that read it couldn't write again. */
export function hasOutputs({ cells }: Notebook): boolean {
  return cells.some(({ outputs, attachments }) => outputs.length + Object.keys(attachments).length > 0);
}

/** Edits the cells' source. Text that only the JSON has, such as a line that grep found, is edited there. */
export function editNotebook(
  content: Buffer,
  notebook: Notebook,
  replacement: Replacement,
): ReturnType<typeof replace> {
  const { cells } = notebook;
  // This has the lines that `read` shows, so their numbers agree, but only the source can match.
  const masked = cells.map((cell) => `${HEADING}\n${cell.source}\n${`${OUTPUT}\n`.repeat(outputLines(cell).length)}`);
  const view = masked.join("");
  if (!view.includes(withLf(replacement.oldText))) {
    if (/^\[(cell \d|output\b)/m.test(replacement.oldText)) throw new Refusal(ONE_CELL);
    if (content.includes(replacement.oldText)) return editJson(content, replacement);
  }

  const edited = replace(Buffer.from(view), replacement);
  const [, ...parts] = edited.content.toString().split(HEADING);
  if (parts.length !== cells.length) throw new Refusal(ONE_CELL);
  const text = content.toString();
  const json = parseVerbatim(text);
  json.cells = json.cells.flatMap((cell, at) => {
    if (parts[at] === masked[at]?.slice(HEADING.length)) return cell;
    const source = (parts[at] ?? "").replaceAll(`${OUTPUT}\n`, "").replace(/^\n|\n$/g, "");
    const [own = "", ...added] = NEW_CELL.test(cells[at]?.source ?? "") ? [source] : source.split(NEW_CELL);
    const result = [{ ...cell, source: linesOf(own) }];
    for (let next = 0; next < added.length; next += 2) result.push(newCell(notebook, added[next], added[next + 1]));
    return result;
  });
  return { content: Buffer.from(stringifyLike(text, json)), lines: edited.lines };
}

function editJson(content: Buffer, replacement: Replacement): ReturnType<typeof replace> {
  const edited = replace(content, replacement);
  if (parseNotebook(edited.content)) return edited;
  throw new Refusal("old_text is in no cell's source, and changing it would leave the notebook's JSON invalid.");
}

function outputLines({ outputs }: Cell): string[] {
  return outputs.flatMap(({ text, traceback, ename, evalue, data = {} }) => {
    const error = traceback?.join("\n") || (ename && `${ename}: ${evalue}`);
    const shown = stripVTControlCharacters(
      text ?? error ?? data["text/markdown"] ?? data["text/plain"] ?? "",
    ).trimEnd();
    const hidden = Object.keys(data).filter((type) => type !== "text/plain" && type !== "text/markdown");
    const heading = hidden.length > 0 ? `[output, with ${hidden.join(" and ")} left out]` : "[output]";
    return [heading, ...(shown ? abridge(shown, LONGEST_OUTPUT).split("\n") : [])];
  });
}

function newCell({ nbformat_minor }: Notebook, type = "code", source = "") {
  const isCode = type === "code";
  return {
    cell_type: type,
    ...(isCode && { execution_count: null }),
    // Cells must have an id from format 4.5 on, and must have none before it.
    ...(nbformat_minor >= 5 && { id: randomUUID().slice(0, 8) }),
    metadata: {},
    ...(isCode && { outputs: [] }),
    source: linesOf(source),
  };
}

function linesOf(source: string): string[] {
  return source.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** Numbers and strings keep their spelling when they are written again: `1.0` doesn't become `1`. */
function parseVerbatim(text: string): { cells: object[] } {
  return JSON.parse(text.trim(), (_key, value, { source }) => (source ? JSON.rawJSON(source) : value));
}

/** With the original's indentation and line ends, and with what it has before and after the JSON. */
function stringifyLike(original: string, json: object): string {
  const [, newline = "\n", indent = ""] = /^\s*\{(\r?\n)([ \t]*)/.exec(original) ?? [];
  const body = JSON.stringify(json, null, indent).replaceAll("\n", newline);
  return original.slice(0, original.indexOf("{")) + body + original.slice(original.lastIndexOf("}") + 1);
}
