import { mergingOf } from "../../core/state.ts";
import { indent } from "../../core/text.ts";
import { describeMerge } from "../../extensions/worktrees/merge-agent.ts";
import { openSession } from "../../session/open.ts";
import { findAgent } from "../../tree/registry.ts";
import { EXIT, tellError } from "../exit.ts";
import { type RunFlags, sessionOptions } from "../flags.ts";
import { print, tell } from "../output.ts";

interface MergeFlags extends RunFlags {
  undo?: boolean;
  check?: string;
  skipCheck?: boolean;
}

export async function merge(resume: string, target: string, flags: MergeFlags): Promise<void> {
  const session = await openSession({ ...sessionOptions(flags), resume });
  try {
    const { path, spec } = findAgent(session.state, target);
    const agent = session.agent(path);
    if (flags.undo) {
      const { diffstat, files } = await agent.undoMerge();
      return printChanges(`Took back the merge of ${path} (${diffstat || "no changes"})`, files);
    }
    session.subscribe((event) => {
      if (event.type === "merge_step" && event.holder) tell(`${path} is ${mergingOf(event)}.`);
    });
    const result = await agent.merge({ check: flags.check, skipCheck: flags.skipCheck });
    if (result.outcome === "merged")
      return printChanges(describeMerge(path, result), result.already ? [] : result.files);
    tellError(`${path} was not merged (${result.outcome}), and the workspace is unchanged.`);
    tell(indent(result.problem));
    if (result.feedback) tell(`Fix it in ${spec.worktree?.folder}, and merge again.`);
    if (result.outcome === "check_failed")
      tell("To replace the check, add --check COMMAND. To skip it, add --skip-check.");
    process.exitCode = EXIT.failed;
  } finally {
    await session.close({ suspend: true });
  }
}

function printChanges(summary: string, files: string[]): void {
  print(summary);
  for (const file of files) print(indent(file));
}
