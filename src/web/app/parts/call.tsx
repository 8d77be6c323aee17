import { useMemo } from "react";
import { diffOf } from "../../../display/calls.ts";
import type { Line } from "../../../display/change.ts";
import { inert } from "../../../display/text.ts";

const SIGNS = { "+": "added", "-": "removed", " ": "" };

/** A call's arguments: a diff, a command, or else JSON. */
export function CallInput({ tool, input }: { tool: string; input: unknown }) {
  const lines = useMemo(() => diffOf(tool, input), [tool, input]);
  if (lines) return <Diff lines={lines} />;
  return <pre>{inert(tool === "bash" ? `$ ${Object(input).command}` : JSON.stringify(input, undefined, 2))}</pre>;
}

export function Diff({ lines }: { lines: Line[] }) {
  return (
    <pre className="diff">
      {lines.map(({ sign, text }, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: A diff never changes.
        <span key={index} className={SIGNS[sign]}>{`${sign} ${inert(text)}\n`}</span>
      ))}
    </pre>
  );
}
