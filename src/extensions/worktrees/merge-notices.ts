import type { Event } from "../../core/events.ts";
import { someOf } from "../../core/text.ts";
import { notice } from "../../tree/mail.ts";
import type { Tree } from "../../tree/tree.ts";

/** Agents can't see a merge or an undo that the user makes, so those whom it concerns are told at their next step. */
export function noticeHostMerges(tree: Tree): void {
  tree.feed.on("recorded", (event) => {
    if (event.type !== "merged") return;
    tree.touch(event.agent);
    if (event.byHost) tell(tree, event);
  });
}

function tell(tree: Tree, { agent, child: path, files, undone }: Event<"merged">): void {
  const [into, child] = [tree.registry.find(agent), tree.registry.find(path)];
  for (const reader of new Set([into, child.parent ?? into, child])) {
    const work = reader === child ? "your work" : `the work of ${path}`;
    const place = reader === into ? "your files" : `the files of ${agent}`;
    const text = undone
      ? `The user undid the merge of ${work}. It is no longer in ${place}, and is kept on the branch ${child.spec.worktree?.branch}.`
      : `The user merged ${work} into ${place}.`;
    notice(tree, reader, `${text} Files changed: ${someOf(files) || "none"}.`, { quiet: true });
  }
}
