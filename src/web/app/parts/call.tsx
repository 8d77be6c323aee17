import { useMemo } from "react";
import { inert } from "../../../cli/inert.ts";
import { changeOf } from "../../../core/change.ts";

const SIGNS = { "+": "added", "-": "removed", " ": "" };

/** A call's arguments: a diff, a command, or else JSON. */
export function CallInput({ tool, input }: { tool: string; input: unknown }) {
  const lines = useMemo(() => changeOf(tool, input), [tool, input]);
  const { command, replace_all } = Object(input);
  if (!lines) return <pre>{inert(tool === "bash" ? `$ ${command}` : JSON.stringify(input, undefined, 2))}</pre>;
  return (
    <pre className="diff">
      {lines.map(({ sign, text }, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: A diff never changes.
        <span key={index} className={SIGNS[sign]}>{`${sign} ${inert(text)}\n`}</span>
      ))}
      {replace_all === true && <span>In every place.</span>}
    </pre>
  );
}
