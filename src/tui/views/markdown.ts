import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import stringWidth from "string-width";
import type { Style } from "../../display/terminal.ts";
import { beside, dim, grid, hang, rule, tint, wrap } from "./text.ts";

/** With `most`, only the blocks that the last so many rows need are drawn, which keeps a long stream cheap. */
export function markdown(source: string, width: number, most?: number): string[] {
  try {
    return blocks(Lexer.lex(most ? lastBlocks(source, most * width * 2) : source), width, { most });
  } catch (error) {
    // Nested too deeply for the stack.
    if (error instanceof RangeError) return wrap(tint(source), width);
    throw error;
  }
}

/** At least `length` characters, from a blank line or from the fence that it is in. */
function lastBlocks(source: string, length: number): string {
  const start = Math.max(0, source.lastIndexOf("\n\n", source.length - length));
  const fences = [...source.slice(0, start).matchAll(/^ *```/gm)];
  return source.slice(fences.length % 2 === 1 ? fences.at(-1)?.index : start);
}

function blocks(tokens: Token[], width: number, { most = Number.POSITIVE_INFINITY, tight = false } = {}): string[] {
  const drawn: string[][] = [];
  let count = 0;
  for (const token of tokens.toReversed()) {
    if (count >= most) break;
    const rows = block(token as MarkedToken, width, most);
    if (rows.length === 0) continue;
    drawn.push(count > 0 && !tight ? [...rows, ""] : rows);
    count += rows.length;
  }
  return drawn.reverse().flat();
}

function block(token: MarkedToken, width: number, most: number): string[] {
  switch (token.type) {
    case "space":
    case "checkbox":
      return [];
    case "heading":
      return wrap(inline(token.tokens, token.depth < 3 ? ["bold", "cyan"] : ["bold"]), width);
    case "code":
      return token.text
        .split("\n")
        .slice(-most)
        .flatMap((line) => hang("  ", tint(line, codeStyle(line, token.lang)), width, { trim: false }));
    case "blockquote":
      return blocks(token.tokens, width - 2).map((row) => dim("│ ") + row);
    case "list":
      return token.items
        .map((item, at) => ({ item, marker: markerOf(token, item, at) }))
        .slice(-most)
        .flatMap(({ item, marker }) =>
          beside(dim(marker), blocks(item.tokens, width - marker.length, { tight: true })),
        );
    case "table": {
      const cells = (row: Tokens.TableCell[], styles: Style[]) => row.map(({ tokens }) => inline(tokens, styles));
      const [head = [], ...body] = grid(
        [cells(token.header, ["bold"]), ...token.rows.map((row) => cells(row, []))],
        width,
      );
      return [...head, rule(stringWidth(head[0] ?? "")), ...body.flat()];
    }
    case "hr":
      return [rule(width)];
    default:
      return wrap(inline([token], []).trimEnd(), width);
  }
}

function markerOf({ ordered, start }: Tokens.List, { task, checked }: Tokens.ListItem, at: number): string {
  if (task) return checked ? "[x] " : "[ ] ";
  return ordered ? `${Number(start) + at}. ` : "• ";
}

function codeStyle(line: string, language?: string): Style {
  if (language !== "diff") return "yellow";
  return line.startsWith("+") ? "green" : line.startsWith("-") ? "red" : "dim";
}

const EMPHASES = { strong: "bold", em: "italic", del: "strikethrough" } as const;

function inline(tokens: Token[], styles: Style[]): string {
  return tokens.map((token) => span(token as MarkedToken, styles)).join("");
}

function span(token: MarkedToken, styles: Style[]): string {
  switch (token.type) {
    case "strong":
    case "em":
    case "del":
      return inline(token.tokens, [...styles, EMPHASES[token.type]]);
    case "codespan":
      return tint(token.text, ...styles, "yellow");
    case "link":
      // The address is always in sight, since a label can say anything.
      return (
        inline(token.tokens, [...styles, "underline"]) +
        (token.href.endsWith(token.text) ? "" : dim(` (${token.href})`))
      );
    case "br":
      return "\n";
    case "checkbox":
      return "";
    case "paragraph":
    case "text":
      return token.tokens ? inline(token.tokens, styles) : tint(token.text, ...styles);
    case "escape":
      return tint(token.text, ...styles);
    default:
      return tint(token.raw, ...styles);
  }
}
