import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { counted } from "../../core/text.ts";
import { dream as dreamOn } from "../../index.ts";
import { type RunFlags, sessionOptions } from "../flags.ts";
import { print, tell, tellWarning } from "../output.ts";

export async function dream({
  force,
  dryRun,
  refine,
  ...flags
}: RunFlags & Partial<Record<"force" | "dryRun" | "refine", boolean>>) {
  const result = await dreamOn({ ...sessionOptions(flags), force, dryRun, refine });
  if (!result.dreamt)
    return print(`No dream. ${result.reason}${result.gate === "lock" ? "" : " --force skips this gate."}`);
  result.skipped.forEach(tellWarning);
  const options = { headerOptions: FILE_HEADERS_ONLY };
  for (const { file, before, after } of dryRun ? result.changes : []) {
    print(createTwoFilesPatch(file, file, before, after, undefined, undefined, options).trimEnd());
  }
  const changed = `${dryRun ? "would change" : "changed"} ${counted(result.changes.length, "file")}`;
  (dryRun ? tell : print)(`Read ${counted(result.sessions, "new session")}, and ${changed} in ${result.folder}`);
}
