/** What a call of `edit` or `write` does to its file. */
import { diffLines } from "diff";

const CONTEXT = 2;

/** Past this, two texts have too little in common to be worth aligning. */
const MOST_EDITS = 400;

export interface Line {
  sign: "+" | "-" | " ";
  text: string;
}

/** The diff of an `edit` or a `write`. Undefined for other tools. */
export function changeOf(tool: string, input: unknown): Line[] | undefined {
  const { content, old_text, new_text } = Object(input);
  if (tool === "write" && typeof content === "string") return linesOf(content, "+");
  if (tool !== "edit" || typeof old_text !== "string" || typeof new_text !== "string") return undefined;
  const parts = diffLines(old_text, new_text, { maxEditLength: MOST_EDITS, ignoreNewlineAtEof: true });
  if (!parts) return [...linesOf(old_text, "-"), ...linesOf(new_text, "+")];
  return parts.flatMap(({ value, added, removed }): Line[] => {
    const lines = linesOf(value, added ? "+" : removed ? "-" : " ");
    if (added || removed || lines.length <= CONTEXT * 2 + 1) return lines;
    return [...lines.slice(0, CONTEXT), { sign: " ", text: "⋮" }, ...lines.slice(-CONTEXT)];
  });
}

function linesOf(text: string, sign: Line["sign"]): Line[] {
  const lines = text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : [];
  return lines.map((line) => ({ sign, text: line }));
}
