export { conditionOf } from "../core/display/agents.ts";
export { spendOf } from "../core/display/figures.ts";
export { counted, table } from "../core/text.ts";
