import type { ReactNode } from "react";
import { LOOKS, type Standing } from "../../../core/display/standing.ts";

export function Glyph({ of }: { of: Standing }) {
  const { glyph, tone } = LOOKS[of];
  return (
    <span className={`glyph ${tone}`} role="img" aria-label={of} title={of}>
      {glyph}
    </span>
  );
}

export function Pill({ of, children = of }: { of: Standing; children?: ReactNode }) {
  return <span className={`pill ${LOOKS[of].tone}`}>{children}</span>;
}
