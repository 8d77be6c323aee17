import type { ReactNode } from "react";
import { type DisplayStatus, LOOKS } from "../../../display/status.ts";

export function Glyph({ of }: { of: DisplayStatus }) {
  const { glyph, tone } = LOOKS[of];
  return (
    <span className={`glyph ${tone}`} role="img" aria-label={of} title={of}>
      {glyph}
    </span>
  );
}

export function Pill({ of, children = of }: { of: DisplayStatus; children?: ReactNode }) {
  return <span className={`pill ${LOOKS[of].tone}`}>{children}</span>;
}
