import type { Tool } from "../../../core/tool.ts";
import { bash } from "./bash.ts";
import { edit } from "./edit.ts";
import { find } from "./find.ts";
import { grep } from "./grep.ts";
import { read } from "./read.ts";
import { webFetch } from "./web-fetch.ts";
import { write } from "./write.ts";

/** Files, search, the shell and the web. */
export function codingTools(): Tool[] {
  return [read, write, edit, grep, find, bash, webFetch].map((tool) => ({ ...tool, usesMount: true }));
}
