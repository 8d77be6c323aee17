import { indent } from "../../core/text.ts";
import { describeMerge } from "../../extensions/worktrees/merge-agent.ts";
import { describeMergeStep } from "../../extensions/worktrees/state.ts";
import { type Approver, type Client, connect, createClient, openSession, Refusal } from "../../index.ts";
import { findSession } from "../../session/stored.ts";
import { findAgent } from "../../tree/registry.ts";
import { relayApprovals } from "../approvals/relay.ts";
import { EXIT, tellError } from "../exit.ts";
import { type RunFlags, sessionOptions } from "../flags.ts";
import { print, tell } from "../output.ts";

interface MergeFlags extends RunFlags {
  undo?: boolean;
  check?: string;
  skipCheck?: boolean;
}

export async function merge(name: string, target: string, flags: MergeFlags): Promise<void> {
  const options = sessionOptions(flags);
  const folder = findSession(name, options);
  if (folder.isLive()) return await mergeInOtherProcess(folder.id, target, flags, options.approve);
  const session = await openSession({ ...options, resume: folder.id });
  try {
    await mergeThrough(createClient(session), target, flags);
  } finally {
    await session.close({ suspend: true });
  }
}

async function mergeInOtherProcess(id: string, target: string, flags: MergeFlags, approve?: Approver): Promise<void> {
  if (flags.permissions !== undefined || flags.allow !== undefined) {
    throw new Refusal(
      `Session ${id} is open in another process, and its permissions apply. Leave out --permissions and --allow.`,
    );
  }
  using client = await connect(id);
  // The agent has finished, so any question in its name is about the merge's check.
  using _questions = approve && (await relayApprovals(client, findAgent(client.state, target).path, approve));
  await mergeThrough(client, target, flags);
}

async function mergeThrough(client: Client, target: string, { undo, check, skipCheck }: MergeFlags): Promise<void> {
  const { path, spec } = findAgent(client.state, target);
  if (undo) {
    const { diffstat, files } = await client.command("undoMerge", { path });
    return printChanges(`Took back the merge of ${path} (${diffstat || "no changes"})`, files);
  }
  client.subscribe((event) => {
    if (event.type === "merge_step" && event.agent === path && event.holder)
      tell(`${path} is ${describeMergeStep(event)}.`);
  });
  const result = await client.command("merge", { path, check, skipCheck });
  if (result.outcome === "merged") return printChanges(describeMerge(path, result), result.already ? [] : result.files);
  tellError(`${path} was not merged (${result.outcome}), and the workspace is unchanged.`);
  tell(indent(result.problem));
  if (result.feedback) tell(`Fix it in ${spec.worktree?.folder}, and merge again.`);
  if (result.outcome === "check_failed")
    tell("To replace the check, add --check COMMAND. To skip it, add --skip-check.");
  process.exitCode = EXIT.failed;
}

function printChanges(summary: string, files: string[]): void {
  print(summary);
  for (const file of files) print(indent(file));
}
