/** Tells agents how to use file tools. The tools themselves are given by the host, as `tools: codingTools()`. */
import { platform } from "node:os";
import type { KernelExtension } from "../../tree/extensions.ts";

const codingGuide = (mayWrite: boolean) =>
  `You work in a folder on ${platform()}; file paths are relative to it. You know a file only once you have read it: call a tool, never guess. ${mayWrite ? "Read a file before you change it. " : ""}Make independent calls together in one step.`;

export const coding: KernelExtension = {
  name: "coding",
  guide: ({ tools }, { mode }) =>
    tools.includes("read") || tools.includes("bash") ? codingGuide(mode !== "read-only") : undefined,
};
