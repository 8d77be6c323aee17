import { useMemo } from "react";
import { changeOf } from "../../../core/change.ts";

const SIGNS = { "+": "added", "-": "removed", " ": "" };

/** Spells out the marks that reorder text, so that what is approved reads as it will run. */
export function inOrder(text: string): string {
  return text.replace(/\p{Bidi_Control}/gu, (mark) => `<U+${mark.charCodeAt(0).toString(16).toUpperCase()}>`);
}

/** A call's arguments: a diff, a command, or else JSON. */
export function CallInput({ tool, input }: { tool: string; input: unknown }) {
  const lines = useMemo(() => changeOf(tool, input), [tool, input]);
  const { command, replace_all } = Object(input);
  if (!lines) return <pre>{inOrder(tool === "bash" ? `$ ${command}` : JSON.stringify(input, undefined, 2))}</pre>;
  return (
    <pre className="diff">
      {lines.map(({ sign, text }, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: A diff never changes.
        <span key={index} className={SIGNS[sign]}>{`${sign} ${inOrder(text)}\n`}</span>
      ))}
      {replace_all === true && <span>In every place.</span>}
    </pre>
  );
}
