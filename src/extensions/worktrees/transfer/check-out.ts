import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "../../../workspace/git/git.ts";
import { entryIn, onDisk } from "../../../workspace/git/paths.ts";
import { addToIndex, type Blob } from "../../../workspace/git/trees.ts";

/** Has git write files under `folder/files`. Where it converts line endings, each keeps those that it has in the checkout. */
export async function checkOutFiles(checkout: Git, files: Map<string, Blob>, folder: string): Promise<void> {
  if (files.size === 0) return;
  const git = checkout.withIndex(join(folder, "index"));
  // Git leaves out a path such as `.git/config`, and then fails on it below.
  await addToIndex(git, [...files]);
  const groups = Map.groupBy(files.keys(), (path) => {
    const file = entryIn(git.cwd, path)?.isFile() ? readFileSync(onDisk(git.cwd, path)) : "";
    return file.includes("\r\n") ? "crlf" : file.includes("\n") ? "lf" : "new";
  });
  const converts = !/^(|false)$/.test(
    await git.run(["config", "--type=bool-or-str", "core.autocrlf"], { lenient: true }),
  );
  for (const [ending, paths] of groups) {
    const settings = ending === "new" ? [] : [`core.eol=${ending}`];
    if (converts && ending !== "new") settings.push(`core.autocrlf=${ending === "crlf" ? "true" : "input"}`);
    await git.runOnPaths(["checkout-index", `--prefix=${folder}/files/`], paths, settings);
  }
}
