import { rm } from "node:fs/promises";
import * as z from "zod";
import { describeCommand } from "../../core/shell.ts";
import type { Job } from "../../core/task.ts";
import { tool } from "../tool.ts";

const DEFAULT_TIMEOUT_MS = 600_000;

export const bash = tool({
  name: "bash",
  description:
    "Run a command in a new shell at the workspace root. The sandbox allows writes only there and in $TMPDIR. " +
    "Whatever the command leaves running is killed.",
  effect: "write",
  input: z.object({
    command: z.string().min(1),
    timeout_ms: z.int().positive().optional().describe(`Default ${DEFAULT_TIMEOUT_MS}`),
    run_in_background: z.boolean().optional().describe("You are notified when it ends"),
    service: z.boolean().optional().describe("For a server: runs in the background until you finish"),
    escalate: z.string().trim().optional().describe("Only after the sandbox blocked it: why it must run outside"),
  }),
  access: ({ command, escalate }) => ({ kind: "shell", command, ...(escalate && { escalate }) }),
  async run({ command, timeout_ms, run_in_background, service, escalate }, context) {
    const { shell, workspace, mode } = context;
    const timeoutMs = timeout_ms ?? (service ? undefined : DEFAULT_TIMEOUT_MS);
    let shownWhole: { text: string; file: string } | undefined;
    const job: Job = {
      kind: { name: "local_shell", letter: "b" },
      description: command,
      service,
      async run({ file, signal }) {
        const result = await shell.run(command, {
          workspace,
          mode,
          escalate,
          timeoutMs,
          signal,
          file,
          authorize: (access, asking) => context.authorize(access, asking),
        });
        const outcome = describeCommand(result, timeoutMs);
        if (result.whole) shownWhole = { text: outcome.text, file };
        return outcome;
      },
    };
    const output = await context.runJob(job, { background: service || run_in_background });
    // It ended in the foreground, and nothing points to its file.
    if (shownWhole?.text === output.text) await rm(shownWhole.file, { force: true });
    return output;
  },
});
