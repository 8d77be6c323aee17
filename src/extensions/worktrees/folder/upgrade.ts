/** Upgrades a folder of the first release, which had no ledger, and linked into a shared copy of the packages. */
import { mkdirSync, statSync } from "node:fs";
import { within } from "../../../workspace/git/paths.ts";
import { filesIn, SUBMODULE } from "../../../workspace/git/trees.ts";
import type { Parent } from "../parent.ts";
import { borrow } from "../repository/borrower.ts";
import { findLenders } from "../repository/lender.ts";
import type { Site } from "../site.ts";
import { Ledger } from "./ledger.ts";
import { listTree } from "./listing.ts";
import { pythonRoots } from "./relocation.ts";

/**
 * Marks every tracked file as written, so that all are read. Extras that the child hasn't changed are copied afresh.
 */
export async function upgrade(site: Site, parent: Parent): Promise<void> {
  const { folder, worktree } = site;
  const made = statSync(`${folder.path}.json`).mtimeMs;
  const { carried } = folder.manifest;
  const files = await filesIn(site.git, site.ref("saved"));
  const { submodules = [], written = [] } = Object.groupBy(files.keys(), (path) =>
    files.get(path)?.mode === SUBMODULE ? "submodules" : "written",
  );
  const ledger = new Ledger();
  const isWithin = new Set(carried);
  for (const root of carried) {
    for (const [path, stamp] of (await listTree(folder.path, root, () => false)).listing) {
      const [kind, , , changedAt] = stamp.split(" ");
      const isAsCarried = kind === "folder" || Number(changedAt) <= made;
      const original = /(^|\/)(node_modules|\.?venv)(\/|$)/.test(path) ? "outdated" : "";
      if (isAsCarried && within(path, isWithin) && !files.has(path))
        ledger.entries.set(path, { stamp, original, tracked: false });
    }
  }
  mkdirSync(folder.privateFolder, { recursive: true });
  const lenders = folder.borrower.exists
    ? borrow(folder.path, await findLenders(parent, []), { keepsState: true })
    : [];
  const extras = { carried, large: [], withheld: [], repositories: submodules, gitFolders: [".git"], lenders };
  folder.begin({ worktree, ...extras, relocated: true, python: pythonRoots(written), written }, ledger);
}
