/** Markdown as elements. Markup in it stays text, and links and images are never followed. */
import { Lexer, type MarkedToken, type Token } from "marked";
import { createElement, Fragment, memo, type ReactNode } from "react";
import { inert } from "../../../display/text.ts";

const LONGEST = 20_000;
/** Nesting or emphasis beyond any real text's, for which the lexer takes far longer than the size suggests. */
const WILD = /^[\s>*+\d.)-]{200}|^(?:[^*_[\n]*[*_[]){300}/m;

const TAGS: Record<string, string> = {
  paragraph: "p",
  heading: "h4",
  blockquote: "blockquote",
  list_item: "li",
  strong: "strong",
  em: "em",
  del: "del",
};

export const Markdown = memo(({ text: source }: { text: string }) => {
  const text = inert(source);
  const isTame = text.length <= LONGEST && !WILD.test(text);
  return <div className="markdown">{isTame ? render(Lexer.lex(text)) : <p>{text}</p>}</div>;
});

function render(tokens: Token[]): ReactNode {
  return createElement(Fragment, null, ...(tokens as MarkedToken[]).map(elementOf));
}

function elementOf(token: MarkedToken): ReactNode {
  switch (token.type) {
    case "space":
      return null;
    case "hr":
      return <hr />;
    case "code":
      return <pre>{token.text}</pre>;
    case "codespan":
      return <code>{token.text}</code>;
    case "escape":
      return token.text;
    case "list":
      return token.ordered ? <ol start={token.start || 1}>{render(token.items)}</ol> : <ul>{render(token.items)}</ul>;
    case "link":
      return token.text === token.href
        ? token.href
        : createElement(Fragment, null, render(token.tokens), ` (${token.href})`);
    case "table": {
      const row = (tag: string, cells: { tokens: Token[] }[]) =>
        createElement("tr", null, ...cells.map(({ tokens }) => createElement(tag, null, render(tokens))));
      const rows = token.rows.map((cells) => row("td", cells));
      return <table>{createElement("tbody", null, row("th", token.header), ...rows)}</table>;
    }
    case "image":
      return token.raw;
    default:
      return "tokens" in token && token.tokens
        ? createElement(TAGS[token.type] ?? Fragment, null, render(token.tokens))
        : token.raw;
  }
}
