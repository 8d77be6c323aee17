/** The text helpers that displays share with the rest of Covey. */
export { didYouMean } from "../core/nearest.ts";
export { abridge, beginning, brief, counted, inert, someOf } from "../core/text.ts";
