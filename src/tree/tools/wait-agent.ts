import * as z from "zod";
import { tool } from "../../tools/tool.ts";
import type { Tree } from "../tree.ts";
import { addressOf, expectedBy, type WaitOutcome, wait } from "../wait.ts";
import { progressOf, statusesOf } from "./report.ts";
import { findTarget, findVisible } from "./targets.ts";

const HEADINGS: Record<WaitOutcome["reason"], string> = {
  done: "",
  steered: "steered: a message came for you, and follows.",
  timeout: "Timed out. Nothing was cancelled.",
  suspended: "The session was suspended.",
  idle: "Nothing to wait for: no agent or task owes you a result.",
};

export const waitAgent = (tree: Tree) =>
  tool({
    name: "wait_agent",
    description: "Wait at no cost for the results of all targets or, with none, for the next result.",
    effect: "wait",
    input: z.object({ targets: z.array(z.string()).optional(), timeout_ms: z.int().nonnegative().optional() }),
    async run({ targets: names, timeout_ms }, { agent, call, signal }) {
      const targets = names?.length ? [...new Set(names.map((name) => findVisible(tree, name, agent)))] : undefined;
      const { reason, collected } = await wait(tree, { waiter: agent, targets, call, signal, timeoutMs: timeout_ms });
      const senders = new Set(collected.map(({ from }) => from));
      const others =
        targets?.filter((target) => !senders.has(addressOf(target))) ??
        (reason === "done" ? [] : expectedBy(tree, agent));
      return {
        text: [HEADINGS[reason], progressOf(tree, others)].filter(Boolean).join("\n"),
        statuses: statusesOf(tree, [...others, ...[...senders].map((from) => findTarget(tree, from, agent))]),
      };
    },
  });
