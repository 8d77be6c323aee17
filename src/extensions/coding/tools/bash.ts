import { rm } from "node:fs/promises";
import * as z from "zod";
import type { PermissionMode } from "../../../core/authority.ts";
import { describeCommand } from "../../../core/shell.ts";
import type { Job } from "../../../core/task.ts";
import { howOutcomeComes } from "../../../core/tool.ts";
import { jsonSchemaOf, tool } from "../../../tools/tool.ts";

const DEFAULT_TIMEOUT_MS = 600_000;

const SANDBOXED = "If the machine has a sandbox it runs there, and only writes to the workspace last.";
const LIMITS: Record<PermissionMode, string> = {
  "read-only": "It runs in a read-only sandbox, and can write only in $TMPDIR.",
  ask: `${SANDBOXED} It may have to wait for approval.`,
  workspace: SANDBOXED,
  full: "There is no sandbox.",
};

const descriptionIn = (mode: PermissionMode) =>
  `Run a command in a new shell at the workspace root. ${LIMITS[mode]} Whatever the command leaves running is killed.`;

const input = z.object({
  command: z.string().min(1),
  timeout_ms: z.int().positive().optional().describe(`Default ${DEFAULT_TIMEOUT_MS}`),
  run_in_background: z.boolean().optional().describe("You are notified when it ends"),
  service: z.boolean().optional().describe("For a server: runs in the background until you finish"),
  escalate: z.string().trim().optional().describe("Only after the sandbox blocked it: why it must run outside"),
});

export const bash = tool({
  name: "bash",
  description: descriptionIn("workspace"),
  effect: "write",
  input,
  describe({ mode, notified }, tools) {
    const background = input.shape.run_in_background.describe(howOutcomeComes(notified, tools));
    const shown = input.extend({ run_in_background: background });
    const canEscalate = mode === "ask" || mode === "workspace";
    return {
      description: descriptionIn(mode),
      inputSchema: jsonSchemaOf(canEscalate ? shown : shown.omit({ escalate: true })),
    };
  },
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
    // The model got the whole output, so its file isn't needed.
    if (shownWhole?.text === output.text) await rm(shownWhole.file, { force: true });
    return output;
  },
});
