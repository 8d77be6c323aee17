/** Bugs to plant, and what the first failure has to say. */
export const BUGS = {
  "a check's files that stay": {
    file: "src/extensions/worktrees/check/check.ts",
    from: "await clearResidue(folder);",
    to: "await clearResidue(folder, { keeps: true }); folder.manifest.carried = []; folder.ledger.entries.delete('junk.txt');",
    breaks: /a check or set-up wrote/,
  },
  "a merge that ignores its check": {
    file: "src/extensions/worktrees/merge/merge.ts",
    from: "if (output !== undefined) return",
    to: "if (false) return",
    breaks: /no check that passed saw it/,
  },
};
