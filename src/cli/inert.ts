export { inert } from "../core/text.ts";
