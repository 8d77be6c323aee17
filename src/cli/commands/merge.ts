import { indent } from "../../core/text.ts";
import { openSession } from "../../session/open.ts";
import { findAgent } from "../../tree/registry.ts";
import { EXIT, tellError } from "../exit.ts";
import { type RunFlags, sessionOptions } from "../flags.ts";
import { print, tell } from "../output.ts";

export async function merge(resume: string, target: string, flags: RunFlags & { undo?: boolean }): Promise<void> {
  const session = await openSession({ ...sessionOptions(flags), resume });
  try {
    const { path, spec } = findAgent(session.state, target);
    const changes = flags.undo ? await session.agent(path).undoMerge() : await session.agent(path).merge();
    if ("problem" in changes) {
      tellError(`${path} was not merged (${changes.outcome}), and the workspace is unchanged.`);
      tell(indent(changes.problem));
      tell(`Fix it in ${spec.worktree?.folder}, and merge again.`);
      process.exitCode = EXIT.failed;
      return;
    }
    if ("already" in changes) return print(`${path} is merged already, and has nothing new.`);
    print(`${flags.undo ? "Took back the merge of" : "Merged"} ${path}: ${changes.diffstat || "no changes"}`);
    for (const file of changes.files) print(indent(file));
  } finally {
    await session.close({ suspend: true });
  }
}
